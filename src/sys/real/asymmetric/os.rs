//! Each operating system's heavy fence.

use std::io;

use super::platform::Platform;
#[cfg(any(target_os = "android", windows))]
use super::platform::Release;

pub(super) struct Os;

#[cfg(any(target_os = "linux", target_os = "android"))]
impl Platform for Os {
    fn register(&self) -> io::Result<()> {
        use rustix::thread::{MembarrierCommand, membarrier};
        Ok(membarrier(MembarrierCommand::RegisterPrivateExpedited)?)
    }

    fn fence(&self) -> io::Result<()> {
        use rustix::thread::{MembarrierCommand, membarrier};
        Ok(membarrier(MembarrierCommand::PrivateExpedited)?)
    }

    #[cfg(target_os = "android")]
    fn release(&self) -> Release {
        use std::ffi::{c_char, c_int};
        unsafe extern "C" {
            fn __system_property_get(name: *const c_char, value: *mut c_char) -> c_int;
        }
        const PROP_VALUE_MAX: usize = 92;
        let (name, mut value) = (c"ro.build.version.sdk", [0_u8; PROP_VALUE_MAX]);
        // SAFETY: the name ends in a zero, and the call writes at most `PROP_VALUE_MAX` bytes.
        unsafe { __system_property_get(name.as_ptr(), value.as_mut_ptr().cast()) };
        Release::Android(String::from_utf8_lossy(&value).trim_end_matches('\0').to_owned())
    }

    /// The kernel waits for a grace period unless the process has one thread. So such a process
    /// registers in place, and stays single-threaded, as `unshare` and `setns` require.
    fn registers_slowly(&self) -> bool {
        use std::os::unix::fs::MetadataExt;
        // The directory has two links, and one more for each thread.
        !std::fs::metadata("/proc/self/task").is_ok_and(|threads| threads.nlink() == 3)
    }

    fn process_id(&self) -> u32 {
        std::process::id()
    }
}

#[cfg(windows)]
impl Platform for Os {
    fn register(&self) -> io::Result<()> {
        Ok(())
    }

    fn fence(&self) -> io::Result<()> {
        // SAFETY: the call takes no arguments and has no preconditions.
        unsafe { windows_sys::Win32::System::Threading::FlushProcessWriteBuffers() };
        Ok(())
    }

    fn release(&self) -> Release {
        use std::ffi::{CStr, c_char};
        use windows_sys::Win32::System::LibraryLoader::{GetModuleHandleA, GetProcAddress};

        // SAFETY: both names end in a zero, and ntdll is loaded for the life of every process.
        let found = unsafe {
            let ntdll = GetModuleHandleA(c"ntdll.dll".as_ptr().cast());
            GetProcAddress(ntdll, c"wine_get_version".as_ptr().cast())
        };
        let Some(function) = found else { return Release::Other };
        // SAFETY: this is the type that Wine gives the function, which returns a static string.
        let version = unsafe {
            let function: unsafe extern "C" fn() -> *const c_char = std::mem::transmute(function);
            CStr::from_ptr(function())
        };
        Release::Wine(version.to_string_lossy().into_owned())
    }
}

#[cfg(not(any(target_os = "linux", target_os = "android", windows)))]
impl Platform for Os {
    fn register(&self) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn fence(&self) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
