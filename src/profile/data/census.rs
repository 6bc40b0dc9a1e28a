//! How often each call is made, and how often to no purpose.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::trace::Call;

const EXAMPLES: usize = 8;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Census {
    /// How often each function is called.
    pub functions: BTreeMap<String, u64>,
    /// The calls that set state to what it is already.
    pub redundant: Waste,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Waste {
    pub functions: BTreeMap<String, u64>,
    /// The first such call of each of a few functions.
    pub calls: Vec<u64>,
}

impl Waste {
    pub fn add(&mut self, call: Call) {
        match self.functions.get_mut(call.name()) {
            Some(count) => *count += 1,
            None => {
                self.functions.insert(call.name().to_owned(), 1);
                self.calls
                    .extend((self.calls.len() < EXAMPLES).then_some(call.no()));
            }
        }
    }

    pub fn total(&self) -> u64 {
        self.functions.values().sum()
    }

    /// The functions from the most wasteful.
    pub fn ranked(&self) -> Vec<(&str, u64)> {
        let mut ranked: Vec<_> = self
            .functions
            .iter()
            .map(|(name, count)| (name.as_str(), *count))
            .collect();
        ranked.sort_by_key(|row| std::cmp::Reverse(row.1));
        ranked
    }
}
