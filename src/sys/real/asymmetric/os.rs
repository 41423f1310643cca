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

    fn spawn(&self, job: impl FnOnce() + Send + 'static) -> io::Result<()> {
        spawn_pthread(job)
    }
}

/// A thread of std's would take one of std's locks as it starts and ends. The program does not know
/// of this thread, so it might fork just then, and its child could never spawn.
#[cfg(any(target_os = "linux", target_os = "android"))]
fn spawn_pthread<F: FnOnce() + Send + 'static>(job: F) -> io::Result<()> {
    use std::ffi::{c_int, c_void};

    extern "C" fn start<F: FnOnce()>(job: *mut c_void) -> *mut c_void {
        _ = rustix::thread::set_name(c"jmm-register");
        // SAFETY: it is the box from below, which only this thread has now.
        let job: Box<F> = unsafe { Box::from_raw(job.cast()) };
        job();
        std::ptr::null_mut()
    }
    let job: *mut F = Box::into_raw(Box::new(job));
    let mut thread = std::mem::MaybeUninit::<libc::pthread_t>::uninit();
    // SAFETY: `thread` is valid to write, and is read only after a success. After a failure no
    // thread has the box.
    unsafe {
        let error: c_int =
            libc::pthread_create(thread.as_mut_ptr(), std::ptr::null(), start::<F>, job.cast());
        if error != 0 {
            drop(Box::from_raw(job));
            return Err(io::Error::from_raw_os_error(error));
        }
        libc::pthread_detach(thread.assume_init());
    }
    Ok(())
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
        use windows_sys::Win32::System::LibraryLoader::{GetModuleHandleA, GetProcAddress};

        // SAFETY: both names end in a zero, and ntdll is loaded for the life of every process.
        let found = unsafe {
            let ntdll = GetModuleHandleA(c"ntdll.dll".as_ptr().cast());
            GetProcAddress(ntdll, c"wine_get_version".as_ptr().cast())
        };
        if found.is_some() { Release::Wine } else { Release::Other }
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
