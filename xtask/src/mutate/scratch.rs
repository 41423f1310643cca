//! The copy of the workspace in which each mutant can be switched on. The checkout is only read.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::{DirEntry, WalkDir};

use super::sites::Mutant;

/// Becomes the module `mutation` of the copy.
const SWITCH: &str = include_str!("switch.rs.in");

/// Brings the copy in `folder` up to date, and returns its root.
pub fn write(root: &Path, folder: &Path, mutants: &[Mutant]) -> Result<PathBuf> {
    let tree = folder.join("tree");
    let is_source = |entry: &DirEntry| entry.file_name() != "target" && entry.file_name() != ".git";
    for entry in WalkDir::new(root).min_depth(1).into_iter().filter_entry(is_source) {
        let entry = entry?;
        if entry.file_type().is_file() {
            let file = entry.path().strip_prefix(root)?;
            write_if_changed(&tree.join(file), &contents(root, file, mutants)?)?;
        }
    }
    let switch = format!("{SWITCH}\nconst MUTANTS: usize = {};\n", mutants.len());
    write_if_changed(&tree.join("src/mutation.rs"), switch.as_bytes())?;
    Ok(tree)
}

/// The ids of the mutants whose site a run of the copy has reached, from its output.
pub fn reached(output: &str) -> BTreeSet<usize> {
    output.lines().filter_map(|line| line.strip_prefix("jmm-reached ")?.parse().ok()).collect()
}

fn contents(root: &Path, file: &Path, mutants: &[Mutant]) -> Result<Vec<u8>> {
    if !file.starts_with("src") {
        return Ok(fs::read(root.join(file))?);
    }
    let here: Vec<_> = mutants.iter().filter(|mutant| mutant.file == file).collect();
    let mut source = with_switches(&fs::read_to_string(root.join(file))?, &here);
    if file == "src/lib.rs" {
        source = format!("#![allow(warnings)]{source}\nmod mutation;\n");
    }
    Ok(source.into_bytes())
}

/// Wraps each site in a choice between it and its mutant. Lines keep their numbers.
fn with_switches(source: &str, mutants: &[&Mutant]) -> String {
    let mut insertions = Vec::new();
    for Mutant { id, range, replacement, .. } in mutants {
        let replacement = replacement.replace('\n', " ");
        let choice = format!("(if crate::mutation::is_on({id}) {{ {replacement} }} else {{ ");
        insertions.extend([(range.start, choice), (range.end, " })".to_owned())]);
    }
    insertions.sort_by_key(|&(at, _)| at);
    let mut switched = source.to_owned();
    for (at, text) in insertions.iter().rev() {
        switched.insert_str(*at, text);
    }
    // A switch is read at run time, so a function that has one can't be `const`, and nor can its callers.
    // Other files keep theirs, which the models' statics need.
    let is_in_const_fn = |mutant: &&Mutant| {
        let function = source[..mutant.range.start].rfind("fn ");
        function.is_some_and(|start| source[..start].ends_with("const "))
    };
    if mutants.iter().any(is_in_const_fn) { switched.replace("const fn ", "fn ") } else { switched }
}

/// An untouched file keeps cargo from building again.
pub fn write_if_changed(path: &Path, contents: &[u8]) -> Result<()> {
    if fs::read(path).ok().as_deref() != Some(contents) {
        path.parent().map(fs::create_dir_all).transpose()?;
        fs::write(path, contents)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::super::sites;
    use super::*;

    #[test]
    fn switches_nest() {
        let (source, mut mutants) =
            ("const fn f() { sys::fence(O::Ordering::SeqCst); }", Vec::new());
        sites::add_file(&mut mutants, Path::new("f"), source).unwrap();
        let expected = "fn f() { (if crate::mutation::is_on(0) { () } else { sys::fence(\
            (if crate::mutation::is_on(1) { O::Ordering::AcqRel } else { O::Ordering::SeqCst })) }); }";
        assert_eq!(with_switches(source, &Vec::from_iter(&mutants)), expected);
    }
}
