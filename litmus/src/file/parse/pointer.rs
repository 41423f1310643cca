//! Pointers into shared memory. The variable that one points into is known as it is compiled.

use super::scope::Scope;
use super::tokens::{Parsed, Position};
use super::{Compiler, Variable};
use crate::file::code::{Element, Instruction, Operator, Slot};

#[derive(Clone, Copy)]
pub(super) struct Pointer {
    pub(super) variable: Variable,
    /// In elements, from the variable's first.
    index: Slot,
    /// Whether it comes from `y[i]`, and not only from `y + i`.
    is_subscripted: bool,
}

impl Pointer {
    pub(super) fn to(variable: Variable, scope: &mut Scope) -> Self {
        Self { variable, index: scope.constant(0), is_subscripted: false }
    }

    /// `operator` is `Add` or `Subtract`.
    pub(super) fn moved(self, operator: Operator, by: Slot, scope: &mut Scope) -> Self {
        Self { index: scope.compute(self.index, operator, by), ..self }
    }

    /// The pointer to `self[index]`.
    pub(super) fn subscripted(self, index: Slot, scope: &mut Scope) -> Self {
        Self { is_subscripted: true, ..self.moved(Operator::Add, index, scope) }
    }

    /// The slot that will hold its address, for an access that starts at `at`.
    pub(super) fn address(self, compiler: &mut Compiler, at: Position) -> Parsed<Slot> {
        if let Some(index) = compiler.scope().constant_in(self.index) {
            let location = compiler.shared(self.variable).element(index, at)?;
            return Ok(compiler.scope().constant(location.0 as i32));
        }
        let shared = compiler.shared(self.variable);
        // Files write `y + r0` for an address dependency. herd7 drops each execution in which that
        // is not `y` itself, even where `y` is an array, and the files' results rest on it.
        let length = if self.is_subscripted { shared.length() } else { 1 };
        let first = shared.first;
        let scope = compiler.scope();
        let (strayed, result) = (scope.strayed(), scope.slot(0));
        let element = Element { first, length, index: self.index, strayed, result };
        scope.emit(Instruction::Element(element));
        Ok(result)
    }
}
