//! Finding every mutant of the crate, and giving each a name that outlasts edits around it.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use quote::ToTokens;
use syn::visit::{self, Visit};
use walkdir::WalkDir;

use super::tokens::{self, Change};

/// One change to one expression.
pub struct Mutant {
    /// Its place among all the crate's mutants.
    pub id: usize,
    /// The file, the function and the change.
    pub name: String,
    pub file: PathBuf,
    pub line: usize,
    /// The bytes of the expression.
    pub range: Range<usize>,
    pub replacement: String,
}

impl Mutant {
    /// A checker's build has `src/sys/model.rs` in place of `src/sys/real`.
    pub fn is_modelled(&self) -> bool {
        !self.file.starts_with("src/sys/real")
    }
}

/// The mutants of the shipped code, in order of file and place.
pub fn in_crate(root: &Path) -> Result<Vec<Mutant>> {
    let mut mutants = Vec::new();
    for entry in WalkDir::new(root.join("src")).sort_by_file_name() {
        let path = entry?.into_path();
        let file = path.strip_prefix(root)?;
        if file.extension().is_some_and(|end| end == "rs") && !file.ends_with("model.rs") {
            add_file(&mut mutants, file, &std::fs::read_to_string(&path)?)
                .with_context(|| format!("{} does not parse", file.display()))?;
        }
    }
    Ok(mutants)
}

pub fn add_file(mutants: &mut Vec<Mutant>, file: &Path, source: &str) -> Result<()> {
    let mut finder = Finder { source, owner: String::new(), changes: Vec::new() };
    finder.visit_file(&syn::parse_file(source)?);
    let mut uses = HashMap::new();
    for Change { function, description, range, replacement } in finder.changes {
        let name = format!("{} {function} {description}", file.display());
        let count = *uses.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        mutants.push(Mutant {
            id: mutants.len(),
            name: if count == 1 { name } else { format!("{name} #{count}") },
            file: file.to_owned(),
            line: source[..range.start].matches('\n').count() + 1,
            range,
            replacement,
        });
    }
    Ok(())
}

/// Visits the items that hold code. That code is read as tokens, since much of it is in macros.
struct Finder<'a> {
    source: &'a str,
    /// `Type::` inside an `impl`.
    owner: String,
    changes: Vec<Change>,
}

impl Finder<'_> {
    fn search(&mut self, label: &str, code: &impl ToTokens) {
        for change in tokens::changes(self.source, code.to_token_stream(), label) {
            let function = format!("{}{}", self.owner, change.function);
            self.changes.push(Change { function, ..change });
        }
    }
}

impl<'ast> Visit<'ast> for Finder<'_> {
    fn visit_item_mod(&mut self, module: &'ast syn::ItemMod) {
        let for_tests = |attribute: &syn::Attribute| {
            attribute.path().is_ident("cfg")
                && attribute.meta.require_list().is_ok_and(|list| {
                    let condition: String = list.tokens.to_string().replace(' ', "");
                    condition == "test" || condition.starts_with("all(test,")
                })
        };
        if !module.attrs.iter().any(for_tests) {
            visit::visit_item_mod(self, module);
        }
    }

    fn visit_item_impl(&mut self, block: &'ast syn::ItemImpl) {
        if let syn::Type::Path(owner) = &*block.self_ty
            && let Some(last) = owner.path.segments.last()
        {
            self.owner = format!("{}::", last.ident);
        }
        visit::visit_item_impl(self, block);
        self.owner.clear();
    }

    fn visit_item_fn(&mut self, function: &'ast syn::ItemFn) {
        if !function.attrs.iter().any(|attribute| attribute.path().is_ident("test")) {
            self.search("", function);
        }
    }

    fn visit_impl_item_fn(&mut self, function: &'ast syn::ImplItemFn) {
        self.search("", function);
    }

    fn visit_trait_item_fn(&mut self, function: &'ast syn::TraitItemFn) {
        self.search("", function);
    }

    /// The value of a constant or a static.
    fn visit_expr(&mut self, value: &'ast syn::Expr) {
        self.search("const", value);
    }

    fn visit_macro(&mut self, call: &'ast syn::Macro) {
        let name = call.path.segments.last().map(|last| format!("{}!", last.ident));
        self.search(&name.unwrap_or_default(), &call.tokens);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(source: &str) -> Vec<String> {
        let mut mutants = Vec::new();
        add_file(&mut mutants, Path::new("f"), source).unwrap();
        mutants.into_iter().map(|mutant| mutant.name).collect()
    }

    #[test]
    fn each_ordering_goes_down_one_step_that_its_access_allows() {
        let source = "impl Cell { fn get(&self) {
            a.load(SeqCst); a.store(f(1, 2), Ordering::SeqCst); a.swap(1, AcqRel); a.load(Relaxed);
            a.compare_exchange(0, 1, SeqCst, SeqCst,); a.load(SeqCst);
        } }";
        let expected = [
            "f Cell::get load: SeqCst -> Acquire",
            "f Cell::get store: SeqCst -> Release",
            "f Cell::get swap: AcqRel -> Acquire",
            "f Cell::get swap: AcqRel -> Release",
            "f Cell::get compare_exchange: SeqCst -> AcqRel",
            "f Cell::get compare_exchange: SeqCst -> Acquire",
            "f Cell::get load: SeqCst -> Acquire #2",
        ];
        assert_eq!(names(source), expected);
    }

    #[test]
    fn fences_are_weakened_and_removed() {
        let source = "fn heavy() {
            fence(SeqCst); fence(Acquire); asymmetric::light(); barrier::release();
            self.freeze(); pool::release(); self.0.load_consume();
        }";
        let expected = [
            "f heavy fence(SeqCst) -> removed",
            "f heavy fence: SeqCst -> AcqRel",
            "f heavy fence(Acquire) -> removed",
            "f heavy asymmetric::light() -> removed",
            "f heavy barrier::release() -> removed",
            "f heavy load_consume -> Relaxed",
        ];
        assert_eq!(names(source), expected);
    }

    #[test]
    fn macros_and_access_modes_are_searched() {
        let source = "macro_rules! m { () => { fn put(&self) { $crate::Ordering::Release } } }
            table! { Get => Load(ReadMode::Volatile), }";
        let expected = ["f put Release -> Relaxed", "f table! Get: Volatile -> Acquire"];
        assert_eq!(names(source), expected);
    }

    #[test]
    fn patterns_imports_comparisons_and_tests_are_left_alone() {
        let source = "use Ordering::Acquire; enum Mode { Acquire }
            fn f() {
                use Ordering::{Acquire, Release};
                match o { Acquire | Release => Self::Acquire, _ if o == SeqCst => matches!(o, AcqRel) }
            }
            #[cfg(test)] mod tests { fn t() { fence(SeqCst) } }
            #[cfg(all(test, unix))] mod more { fn t() { fence(SeqCst) } }
            #[test] fn u() { fence(SeqCst) }";
        assert_eq!(names(source), [""; 0]);
    }
}
