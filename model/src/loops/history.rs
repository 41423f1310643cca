//! The operations of one thread, round by round.

use hashbrown::HashMap;

use crate::basics::{Found, Line, Object};

/// In how many rounds a line may bring new objects that count as such.
const NEW_OBJECT_ROUNDS: u32 = 3;

fn address_of(line: Option<Line>) -> usize {
    line.map_or(0, |line| std::ptr::from_ref(line).addr())
}

/// Where an operation is, and what it acts on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Site {
    /// The address of its line.
    line: usize,
    /// [`Object::NONE`] for one that the loop seems to have made.
    object: Object,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Operation {
    site: Site,
    /// It is the round's first at its site, or its second, and so on.
    number: u32,
}

/// All of a thread's operations at one site.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    /// The last round that has had any, how many that has had, and how many the round before had.
    round: u32,
    in_round: u32,
    in_round_before: u32,
    most_in_a_round: u32,
    most_in_a_wait: u32,
    /// The last one's object, the count of changes by then, and what it found if it was an access.
    object: Object,
    change_count: u32,
    found: Option<Found>,
    /// For how many rounds before that the same was found.
    same_rounds: u32,
}

impl Tally {
    pub(super) fn is_new(&self, operation: Operation) -> bool {
        operation.number > self.most_in_a_round
    }

    pub(super) fn is_in_wait(&self, operation: Operation) -> bool {
        operation.number <= self.most_in_a_wait
    }

    pub(super) fn was_stale(&self) -> bool {
        self.found.is_some_and(|found| found.is_stale)
    }

    pub(super) fn change_count(&self) -> u32 {
        self.change_count
    }

    /// What has been found in `object`, if the `rounds` before that found the same.
    pub(super) fn settled_on(&self, object: Object, rounds: u32) -> Option<Found> {
        self.found.filter(|_| self.object == object && self.same_rounds >= rounds)
    }
}

/// One operation that has been made.
pub(super) struct Use {
    pub(super) operation: Operation,
    pub(super) object: Object,
    pub(super) round: u32,
    /// How many changes there had been by then.
    pub(super) change_count: u32,
    pub(super) is_stale: bool,
    /// Whether the round before had it too.
    pub(super) repeats_round: bool,
    found: Option<Found>,
}

#[derive(Default)]
pub(super) struct RoundHistory {
    round: u32,
    tallies: HashMap<Site, Tally>,
    /// Those of the present round, or of the last if this has had none. In a run, those of all its rounds.
    uses: Vec<Use>,
    /// Whether the next operation starts that list anew.
    is_list_over: bool,
    /// False until the thread's first pause. Most threads have none, so up to then operations are only listed.
    is_tallied: bool,
    /// The newest object that any thread had used by then.
    newest_at_first_pause: Object,
    /// Each later object that it has used, as a [`Site`] has it.
    objects: HashMap<Object, Object>,
    new_objects_by_line: HashMap<usize, NewObjects>,
    /// Whether this round has had a new operation.
    has_new: bool,
    /// Whether this round has so far had only operations of the last one, or of a wait.
    is_repeating: bool,
}

/// The rounds in which one line has brought an object that the thread had never used.
struct NewObjects {
    last_round: u32,
    rounds: u32,
}

impl RoundHistory {
    pub(super) fn round(&self) -> u32 {
        self.round
    }

    /// An empty history, in the memory of this one.
    pub(super) fn emptied(&mut self) -> Self {
        let Self { mut tallies, mut uses, mut objects, mut new_objects_by_line, .. } =
            std::mem::take(self);
        tallies.clear();
        uses.clear();
        objects.clear();
        new_objects_by_line.clear();
        Self { tallies, uses, objects, new_objects_by_line, ..Self::default() }
    }

    pub(super) fn is_tallied(&self) -> bool {
        self.is_tallied
    }

    /// Adds an operation before the first pause.
    #[inline]
    pub(super) fn list(&mut self, line: Option<Line>, object: Object, change_count: u32) {
        let operation = Operation { site: Site { line: address_of(line), object }, number: 0 };
        self.uses.push(Use {
            operation,
            object,
            round: 0,
            change_count,
            is_stale: false,
            repeats_round: false,
            found: None,
        });
    }

    pub(super) fn start_tallies(&mut self, newest: Object) {
        if std::mem::replace(&mut self.is_tallied, true) {
            return;
        }
        self.newest_at_first_pause = newest;
        for Use { operation, object, change_count, found, .. } in
            Vec::from_iter(self.uses.drain(..))
        {
            self.tally(operation.site.line, object, change_count);
            if let Some(found) = found {
                self.note_found(found, change_count);
            }
        }
    }

    /// Adds an operation after that, and returns it with what was known of its site before.
    pub(super) fn begin(
        &mut self,
        line: Option<Line>,
        object: Object,
        change_count: u32,
    ) -> (Operation, Tally) {
        self.tally(address_of(line), object, change_count)
    }

    fn site_of(&mut self, line: usize, object: Object) -> Site {
        if object <= self.newest_at_first_pause {
            return Site { line, object };
        }
        let object = *self.objects.entry(object).or_insert_with(|| {
            let first = NewObjects { last_round: self.round, rounds: 1 };
            let new = self.new_objects_by_line.entry(line).or_insert(first);
            if new.last_round < self.round {
                new.rounds += 1;
            }
            new.last_round = self.round;
            if new.rounds > NEW_OBJECT_ROUNDS { Object::NONE } else { object }
        });
        Site { line, object }
    }

    fn tally(&mut self, line: usize, object: Object, change_count: u32) -> (Operation, Tally) {
        let site = self.site_of(line, object);
        let tally = self.tallies.entry(site).or_default();
        let earlier = *tally;
        if tally.round != self.round {
            tally.in_round_before = if tally.round + 1 == self.round { tally.in_round } else { 0 };
            tally.round = self.round;
            tally.in_round = 0;
        }
        tally.in_round += 1;
        tally.most_in_a_round = tally.most_in_a_round.max(tally.in_round);
        if std::mem::replace(&mut tally.object, object) != object {
            tally.found = None;
        }

        let operation = Operation { site, number: tally.in_round };
        let repeats_round = tally.in_round <= tally.in_round_before;
        self.has_new |= earlier.is_new(operation);
        self.is_repeating &= repeats_round || earlier.is_in_wait(operation);
        if std::mem::take(&mut self.is_list_over) {
            self.uses.clear();
        }
        self.uses.push(Use {
            operation,
            object,
            round: self.round,
            change_count,
            is_stale: false,
            repeats_round,
            found: None,
        });
        (operation, earlier)
    }

    /// The last operation has had this result. Returns its object.
    pub(super) fn note_found(&mut self, found: Found, change_count: u32) -> Option<Object> {
        let last = self.uses.last_mut()?;
        last.is_stale = found.is_stale && found.wrote.is_none();
        last.change_count = change_count;
        if !self.is_tallied {
            last.found = Some(found);
            return Some(last.object);
        }
        let tally = self.tallies.get_mut(&last.operation.site).expect("each use has a tally");
        let is_same = last.repeats_round && tally.found.is_some_and(|it| it.source == found.source);
        if !is_same {
            tally.same_rounds = 0;
        } else if last.operation.number == 1 {
            tally.same_rounds += 1;
        }
        tally.found = Some(found);
        tally.change_count = change_count;
        Some(last.object)
    }

    pub(super) fn is_round_empty(&self) -> bool {
        self.uses.last().is_none_or(|last| last.round != self.round)
    }

    pub(super) fn last_operation(&self) -> Option<Operation> {
        self.uses.last().map(|last| last.operation)
    }

    pub(super) fn is_repeating(&self) -> bool {
        self.is_repeating
    }

    /// Returns whether the round has had a new operation.
    pub(super) fn end_round(&mut self, keeps_list: bool) -> bool {
        self.round += 1;
        self.is_list_over = !keeps_list;
        self.is_repeating = true;
        std::mem::take(&mut self.has_new)
    }

    /// Has the next operation start the list anew.
    pub(super) fn forget_rounds(&mut self) {
        self.is_list_over = true;
    }

    /// The operations of the last round, or of the last run.
    pub(super) fn rounds(&self) -> impl Iterator<Item = &Use> {
        self.uses.iter()
    }

    /// The operations of the last round that has had any.
    pub(super) fn last_round(&self) -> impl Iterator<Item = &Use> {
        let round = self.uses.last().map(|last| last.round);
        self.uses.iter().rev().take_while(move |it| Some(it.round) == round)
    }

    /// Counts the `wanted` operations in the list among those of a wait.
    pub(super) fn take_for_wait(&mut self, wanted: impl Fn(&Use) -> bool) {
        for Use { operation, .. } in self.uses.iter().filter(|it| wanted(it)) {
            let tally = self.tallies.get_mut(&operation.site).expect("each use has a tally");
            tally.most_in_a_wait = tally.most_in_a_wait.max(operation.number);
        }
    }

    /// The last operation in the list that no round from `round` on has had, with its own round.
    pub(super) fn last_change_before(&self, round: u32) -> Option<(u32, Operation)> {
        let (earlier, later) = self.uses.split_at(self.uses.partition_point(|it| it.round < round));
        let mut most: HashMap<Site, u32> = HashMap::new();
        for Use { operation, .. } in later {
            let number = most.entry(operation.site).or_default();
            *number = operation.number.max(*number);
        }
        let is_gone = |it: &&Use| most.get(&it.operation.site) < Some(&it.operation.number);
        earlier.iter().rfind(is_gone).map(|it| (it.round, it.operation))
    }
}
