//! That each access mode and barrier compiles to the instructions that `docs/jit.md` gives for it.

use anyhow::{Context, Result, ensure};
use xshell::Shell;

use super::listing::{Function, Instruction, Listing};

/// 31 access modes, the dependent load and 8 barriers.
const PROBES: usize = 40;

/// A column of the page's tables.
#[derive(Clone, Copy, Debug)]
pub enum Column {
    X86 = 1,
    Lse,
    Exclusive,
}

/// A row of a table, as its cells.
type Row<'a> = Vec<&'a str>;

pub fn check(sh: &Shell, listing: &Listing, column: Column) -> Result<()> {
    let page = sh.read_file("docs/jit.md")?;
    let rows: Vec<Row> = page
        .lines()
        .filter_map(|line| line.strip_prefix('|')?.strip_suffix('|'))
        .map(|line| line.split('|').collect())
        .collect();
    let probes = listing.with_prefix("jit_");
    ensure!(probes.len() == PROBES, "the assembly has {} of {PROBES} probes", probes.len());
    for (name, function) in probes {
        let documented = documented(&rows, name, column)
            .with_context(|| format!("docs/jit.md has no row for `{name}`"))?;
        ensure!(
            agrees(function, &documented),
            "docs/jit.md gives {documented:?} for `{name}` ({column:?}), but it is:{function}"
        );
    }
    eprintln!("{PROBES} accesses and barriers are as docs/jit.md says ({column:?})");
    Ok(())
}

fn documented(rows: &[Row], name: &str, column: Column) -> Option<Vec<Instruction>> {
    listed(rows, name, column).or_else(|| {
        // The page gives the weaker forms of an update as a rule.
        let forms = [("Acquire", "a", ""), ("Release", "", "l"), ("Plain", "", "")];
        forms.into_iter().find_map(|(suffix, acquire, release)| {
            let mut code = listed(rows, name.strip_suffix(suffix)?, column)?;
            code.iter_mut().for_each(|it| it.mnemonic = weakened(&it.mnemonic, acquire, release));
            Some(code)
        })
    })
}

/// The code in `column` of the row whose first cell has the word `name`.
fn listed(rows: &[Row], name: &str, column: Column) -> Option<Vec<Instruction>> {
    let between_words = |it: char| !it.is_alphanumeric() && it != '_';
    let row = rows.iter().find(|row| row[0].split(between_words).any(|word| word == name))?;
    // The barriers have one column for AArch64.
    let cell = row.get(column as usize).or(row.last())?;
    Some(cell.split('`').skip(1).step_by(2).map(Instruction::parse).collect())
}

fn weakened(mnemonic: &str, acquire: &str, release: &str) -> String {
    match (mnemonic, mnemonic.strip_suffix("al")) {
        ("ldaxr", _) => format!("ld{acquire}xr"),
        ("stlxr", _) => format!("st{release}xr"),
        (_, Some(stem)) => format!("{stem}{acquire}{release}"),
        _ => mnemonic.to_owned(),
    }
}

/// The function has each documented instruction, and no other access, barrier or call.
fn agrees(function: &Function, documented: &[Instruction]) -> bool {
    let is = |actual: &Instruction, wanted: &Instruction| {
        actual.mnemonic == wanted.mnemonic
            && (wanted.operands.is_empty() || actual.operands == wanted.operands)
    };
    let matters = |it: &&Instruction| {
        it.touches_memory() || matches!(&*it.mnemonic, "dmb" | "mfence" | "call" | "bl")
    };
    let code = &function.code;
    documented.iter().all(|wanted| code.iter().any(|actual| is(actual, wanted)))
        && code.iter().filter(matters).all(|actual| documented.iter().any(|it| is(actual, it)))
}
