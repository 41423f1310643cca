//! Any `.litmus` file is either refused, with a line that it has, or compiled to code that runs.
//!
//! The input is tried twice: as a file, and as edits to one of the samples, since few strings of
//! bytes get past the first line.

use std::collections::BTreeSet;
use std::time::Duration;

use arbitrary::{Result, Unstructured};
use jmm_litmus::Options;
use jmm_litmus::file::File;

const SAMPLES: [&str; 4] = [
    include_str!("../../litmus/samples/relay.litmus"),
    include_str!("../../litmus/samples/sb-volatile.litmus"),
    include_str!("../../litmus/samples/sb.litmus"),
    include_str!("../../litmus/samples/try-lock.litmus"),
];

/// Spellings that the samples lack, with `#` between them.
const SNIPPETS: &str = "(*#*)#/*#*/#//#\"#\u{1b}#é#-#!#0x7fffffff#-2147483648# / -1# * r0# || 1#\
    (1 <= 2)#if (1) #else #{}#int t = 1;#5:r0=1;#P2 () {}#Thread2 {}#filter true #not #\\/ x=[y]#\
    => false#X.getAndAdd(1)#X.compareAndSet(0, 1);#atomic_fetch_sub(x, 1);#memory_order_acq_rel#\
    atomic_fetch_or_explicit(x, 2, memory_order_relaxed);#atomic_compare_exchange_strong(x, y, 1);#\
    atomic_compare_exchange_weak(x, &r0, 1);#X.weakCompareAndSet(0, 1);#int z[2] = {1, 2};#z[1]=0#\
    [2]#&# + r0#*(x + (r0 & 128))#x[r0 - 1] = *y;#*x;#(void)#(long)#(int*)#void #_Atomic(int)";

/// One sample is enough to run each thread's code.
const ONCE: Options = Options { time: Duration::from_nanos(1), patience: Duration::from_secs(120) };

/// What became of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    /// It got a message.
    Refused,
    /// It was compiled and run.
    Ran,
}

/// Returns what became of the two files that `input` stands for.
pub fn run(input: &[u8]) -> BTreeSet<Fate> {
    let mut fates = BTreeSet::from([check(input)]);
    fates.extend(edited_sample(&mut Unstructured::new(input)).map(|file| check(&file)));
    fates
}

fn edited_sample(choices: &mut Unstructured<'_>) -> Result<Vec<u8>> {
    let sample: &str = choices.choose(&SAMPLES)?;
    let mut file: Vec<u8> = sample.into();
    let lines: Vec<&str> = sample.split_inclusive('\n').collect();
    let snippets: Vec<&str> = SNIPPETS.split('#').collect();
    for _ in 0..choices.int_in_range(1..=4)? {
        let new: &[u8] = match choices.int_in_range(0..=3)? {
            0 => choices.bytes(1)?,
            1 => choices.choose(&lines)?.as_bytes(),
            _ => choices.choose(&snippets)?.as_bytes(),
        };
        let start: usize = choices.int_in_range(0..=file.len())?;
        let removed: usize = if choices.arbitrary()? { choices.int_in_range(0..=24)? } else { 0 };
        file.splice(start..file.len().min(start + removed), new.iter().copied());
    }
    Ok(file)
}

fn check(bytes: &[u8]) -> Fate {
    let parsed = File::parse(bytes);
    if let Ok(text) = str::from_utf8(bytes)
        && !text.contains(['\r', '\u{feff}'])
        && text.len() < 16 * 1024
    {
        let from_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(File::parse(from_windows.as_bytes()), parsed);
    }
    match parsed {
        Ok(file) => {
            let log = file.run(ONCE).expect("a file that compiles runs").to_string();
            assert!(!log.contains(|it: char| it.is_control() && it != '\n'), "{log:?}");
            Fate::Ran
        }
        Err(message) => {
            let lines: usize = bytes.split(|byte| b"\r\n".contains(byte)).count();
            assert!(message.line.is_none_or(|line| (1..=lines).contains(&line)), "{message}");
            assert!(!message.text.contains(char::is_control), "{message:?}");
            Fate::Refused
        }
    }
}
