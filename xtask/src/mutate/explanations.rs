//! The survivors that SAFETY.md explains.

use std::collections::BTreeSet;

/// The mutants named, in backticks, in the first cell of a table's row whose next cell has a reason.
pub fn in_page(page: &str) -> BTreeSet<String> {
    page.lines()
        .filter_map(|line| line.strip_prefix('|')?.split_once('|'))
        .filter(|(_, reason)| reason.contains(char::is_alphabetic))
        .flat_map(|(names, _)| names.split('`').skip(1).step_by(2))
        .filter(|name| name.starts_with("src/") && name.contains(" -> "))
        .map(Into::into)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_row_with_a_reason_explains() {
        let page = "Prose on `src/a.rs f A -> B`.\n\
            | `src/b.rs f A -> B`<br>`src/c.rs g C -> D` | Unlike `src/d.rs f A -> B`. |\n\
            | `src/e.rs f A -> B` | |\n\
            | `src/f.rs` | Another table. |";
        assert_eq!(Vec::from_iter(in_page(page)), ["src/b.rs f A -> B", "src/c.rs g C -> D"]);
    }
}
