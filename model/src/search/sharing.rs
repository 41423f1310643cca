//! One search on several cores.
//!
//! Each core has a path of its own. One that has threads left to try gives an idle core a copy of its path up to
//! there, and from then on the two share the [branches](super::branches) of those nodes. A race that either finds
//! adds to the same list, and each core passes through all its nodes before it is idle, so no branch is left over.
//! The branches of a node are opened one after another, each with those before it asleep, as on one core.

use super::footprint::Footprint;
use super::{Node, Pick, Search};

/// The start of a path, for another core.
pub(crate) struct Share(Vec<Node>);

impl Search {
    /// Between executions. It gives the branch nearest to the root, which is likely to be the largest.
    pub(crate) fn share(&mut self) -> Option<Share> {
        let has_choices = self.nodes_with_choices_left();
        // The rest of the path is yet to be run.
        let known = &mut self.path[..self.unchanged];
        let mut last = None;
        for (position, node) in known.iter_mut().enumerate() {
            let Node::Pick(pick) = node else { continue };
            if !has_choices[position] {
                pick.close();
            }
            if pick.branches.with(|it| it.open.is_none() && !it.to_try.is_empty()) {
                last = Some(position);
                break;
            }
        }
        Some(Share(known[..=last?].iter_mut().map(Node::share).collect()))
    }

    /// Goes on from another core's path. Returns false if nothing is left there by now.
    pub(crate) fn adopt(&mut self, Share(path): Share) -> bool {
        self.path = path;
        self.order.forget();
        self.answers.clear();
        self.answers_before.clear();
        self.advance()
    }

    /// By position: whether a later execution may add to the node's footprint.
    fn nodes_with_choices_left(&self) -> Vec<bool> {
        let mut has_choices = vec![false; self.path.len()];
        // A choice adds to the footprint of its own step's node, and to that of the start of its stretch.
        let mut step_node = 0;
        let mut stretch_node = 0;
        for (position, node) in self.path.iter().enumerate() {
            if let Node::Pick(pick) = node {
                step_node = position;
                stretch_node = pick.first_of_stretch;
            }
            let has_branch_left =
                matches!(node, Node::Choice { taken, end, .. } if taken + 1 < *end);
            if has_branch_left || position == self.unchanged {
                has_choices[step_node] = true;
                has_choices[stretch_node] = true;
            }
        }
        has_choices
    }

    /// About what part of the whole tree lies before this path, if each node's branches are alike in size.
    pub(crate) fn part_done(&mut self) -> f64 {
        let (mut done, mut weight) = (0.0, 1.0);
        for node in &mut self.path {
            let (before, all) = match node {
                Node::Pick(pick) => pick.place_among_branches(),
                Node::Choice { taken, count, end } if end == count || *taken == 0 => (*taken, *end),
                Node::Choice { .. } => (0, 1),
                Node::Plan(_) => (0, 1),
            };
            weight /= all as f64;
            done += weight * before as f64;
        }
        done
    }
}

impl Node {
    fn share(&mut self) -> Self {
        match self {
            Self::Pick(pick) => Self::Pick(Pick {
                enabled: pick.enabled.clone(),
                footprint: Footprint::new(pick.footprint.first_new),
                branches: pick.branches.share(),
                is_open: false,
                ..*pick
            }),
            // Its other branches stay with this core.
            &mut Self::Choice { taken, count, .. } => Self::Choice { taken, count, end: taken + 1 },
            &mut Self::Plan(plan) => Self::Plan(plan),
        }
    }
}

impl Pick {
    /// How many branches come before the one that is taken, and how many are known in all.
    fn place_among_branches(&mut self) -> (usize, usize) {
        self.branches.with(|branches| {
            let tried = &branches.asleep[self.inherited..];
            let before = tried.iter().take_while(|sleeper| sleeper.thread != self.taken).count();
            (before, tried.len() + usize::from(branches.open.is_some()) + branches.to_try.len())
        })
    }
}
