//! Recognising orderings, access modes and fences among tokens, and weakening each by one step.

use std::ops::Range;

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

const ORDERING: &str = "::core::sync::atomic::Ordering::";

/// Functions that do nothing but fence. So are `barrier::acquire` and `barrier::release`.
const FENCES: [&str; 10] = [
    "fence",
    "compiler_fence",
    "light",
    "heavy",
    "full",
    "freeze",
    "load_load",
    "load_store",
    "store_load",
    "store_store",
];

/// An expression, and what could stand in its place.
pub struct Change {
    pub function: String,
    pub description: String,
    pub range: Range<usize>,
    pub replacement: String,
}

/// The changes to `code`, which is part of `source`. Code outside any function goes by `label`.
pub fn changes(source: &str, code: TokenStream, label: &str) -> Vec<Change> {
    let mut scanner = Scanner { source, changes: Vec::new() };
    scanner.scan(code, label, "");
    scanner.changes
}

/// What is one step weaker than `name`, a variant of `kind`, as an argument of `call`.
fn weaker(kind: &str, name: &str, call: &str, is_last: bool) -> &'static [&'static str] {
    let only_reads = call == "load" || (call.starts_with("compare_exchange") && is_last);
    match (kind, name) {
        ("" | "Ordering", "SeqCst") if only_reads => &["Acquire"],
        ("" | "Ordering", "SeqCst") if call == "store" => &["Release"],
        // Where the access is not in sight, the search takes the half of `AcqRel` that applies to it.
        ("" | "Ordering", "SeqCst") => &["AcqRel"],
        ("" | "Ordering", "AcqRel") => &["Acquire", "Release"],
        // There is no relaxed fence. Its removal is a mutant already.
        ("" | "Ordering", "Acquire" | "Release") if !FENCES.contains(&call) => &["Relaxed"],
        ("ReadMode", "Volatile") => &["Acquire"],
        ("WriteMode", "Volatile") => &["Release"],
        ("UpdateMode" | "WeakMode", "Volatile") => &["Acquire", "Release"],
        ("ReadMode", "Acquire") | ("WriteMode", "Release") => &["Opaque"],
        ("WeakMode", "Acquire" | "Release") => &["Plain"],
        _ => &[],
    }
}

struct Scanner<'a> {
    source: &'a str,
    changes: Vec<Change>,
}

impl Scanner<'_> {
    /// `call` names the function that these tokens are the arguments of, if they are.
    fn scan(&mut self, code: TokenStream, function: &str, call: &str) {
        let row = Row(code.into_iter().collect());
        let (mut declared, mut importing) = (None, false);
        for (at, token) in row.0.iter().enumerate() {
            match (token, row.text(at, 0).as_str()) {
                (_, "use") => importing = row.text(at, 1) != "<",
                (_, ";") => (declared, importing) = (None, false),
                _ if importing => {}
                (_, "fn") if row.is_name(at, 1) => declared = Some(row.text(at, 1)),
                (_, "fn") if row.text(at, 1) == "$" => {
                    declared = Some(format!("${}", row.text(at, 2)));
                }
                (TokenTree::Group(group), _) => {
                    self.descend(&row, at, group, &mut declared, function)
                }
                (TokenTree::Ident(_), _) if row.text(at, -1) != "fn" => {
                    self.weaken(&row, at, function, call);
                    self.remove_fence(&row, at, function);
                    self.relax_consume(&row, at, function);
                }
                _ => {}
            }
        }
    }

    /// `declared` names the function whose body is the next block.
    fn descend(
        &mut self,
        row: &Row,
        at: usize,
        group: &Group,
        declared: &mut Option<String>,
        function: &str,
    ) {
        if group.delimiter() == Delimiter::Brace {
            self.scan(group.stream(), declared.take().as_deref().unwrap_or(function), "");
        } else if row.text(at, -2) != "matches" {
            let is_call = row.is_name(at, -1);
            let call = row.table_key(at).or_else(|| is_call.then(|| row.text(at, -1)));
            self.scan(group.stream(), function, &call.unwrap_or_default());
        }
    }

    fn weaken(&mut self, row: &Row, at: usize, function: &str, call: &str) {
        let start = row.path_start(at);
        let is_pattern = row.text(at, 1) == "=" || row.text(at, 1) == "|";
        let is_compared = ["==", "!="].contains(&&*(row.text(start, -2) + &row.text(start, -1)));
        if is_pattern || is_compared {
            return;
        }
        let (kind, name) = (row.qualifier(at), row.text(at, 0));
        let is_last = row.0[at + 1..].iter().all(|token| token.to_string() == ",");
        let path = &self.source[row.bytes(start).start..row.bytes(at).start];
        let path = if kind.is_empty() { ORDERING } else { path };
        let context = if call.is_empty() { String::new() } else { format!("{call}: ") };
        for weak in weaker(&kind, &name, call, is_last) {
            let description = format!("{context}{name} -> {weak}");
            self.add(function, description, row.span(start, at), format!("{path}{weak}"));
        }
    }

    fn remove_fence(&mut self, row: &Row, at: usize, function: &str) {
        let name = row.text(at, 0);
        let is_fence = FENCES.contains(&&*name)
            || (row.qualifier(at) == "barrier" && ["acquire", "release"].contains(&&*name));
        if is_fence && row.is_called(at) && row.text(at, -1) != "." {
            let range = row.span(row.path_start(at), at + 1);
            let description = format!("{} -> removed", &self.source[range.clone()]);
            self.add(function, description, range, "()".to_owned());
        }
    }

    fn relax_consume(&mut self, row: &Row, at: usize, function: &str) {
        if row.text(at, 0) == "load_consume" && row.text(at, -1) == "." {
            let range = row.span(row.receiver_start(at), at + 1);
            let receiver = &self.source[range.start..row.bytes(at).start];
            let replacement = format!("{receiver}load({ORDERING}Relaxed)");
            self.add(function, "load_consume -> Relaxed".to_owned(), range, replacement);
        }
    }

    fn add(&mut self, function: &str, description: String, range: Range<usize>, new: String) {
        let function = function.to_owned();
        self.changes.push(Change { function, description, range, replacement: new });
    }
}

/// The tokens between one pair of brackets.
struct Row(Vec<TokenTree>);

impl Row {
    fn get(&self, at: usize, offset: isize) -> Option<&TokenTree> {
        self.0.get(at.checked_add_signed(offset)?)
    }

    /// Empty for a group, and beyond either end.
    fn text(&self, at: usize, offset: isize) -> String {
        let token = self.get(at, offset).filter(|token| !matches!(token, TokenTree::Group(_)));
        token.map(ToString::to_string).unwrap_or_default()
    }

    fn is_name(&self, at: usize, offset: isize) -> bool {
        matches!(self.get(at, offset), Some(TokenTree::Ident(_)))
    }

    fn is_called(&self, at: usize) -> bool {
        matches!(self.get(at, 1), Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Parenthesis)
    }

    fn bytes(&self, at: usize) -> Range<usize> {
        self.0[at].span().byte_range()
    }

    fn span(&self, first: usize, last: usize) -> Range<usize> {
        self.bytes(first).start..self.bytes(last).end
    }

    /// The `a` of `a::b`, or nothing.
    fn qualifier(&self, at: usize) -> String {
        let is_path = self.text(at, -1) == ":" && self.text(at, -2) == ":";
        if is_path { self.text(at, -3) } else { String::new() }
    }

    fn path_start(&self, mut at: usize) -> usize {
        while !self.qualifier(at).is_empty() {
            at -= 3;
        }
        at - usize::from(self.text(at, -1) == "$")
    }

    /// Where the chain of fields and calls starts that ends in the method at `at`.
    fn receiver_start(&self, mut at: usize) -> usize {
        while self.text(at, -1) == "." {
            at -= 2;
            at -= usize::from(at > 0 && self.is_called(at - 1));
        }
        at
    }

    /// For the group in `Key … => Variant(group)`, a table's row: the key, which names it best.
    fn table_key(&self, at: usize) -> Option<String> {
        let is_row = self.text(at, -3) + &self.text(at, -2) == "=>"
            && self.text(at, -1).starts_with(char::is_uppercase);
        let start = (0..at).rev().find(|&before| self.text(before, 0) == ",");
        is_row.then(|| self.text(start.map_or(0, |comma| comma + 1), 0))
    }
}
