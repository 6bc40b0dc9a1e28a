//! From raw readings to times that add up. Nothing here needs a driver.
//!
//! Times are only ever shared out within one replay: a time from one replay less a time from
//! another is mostly noise. The survey gives weights and bounds, and never a part of the time line.

mod cut_cost;
mod cutting;
mod passes;
mod runs;
#[cfg(test)]
mod simulation;
mod spans;
mod time_line;
mod weights;

pub use cutting::plan_cuts;
pub use passes::fold_passes;
pub use runs::Combiner;
pub use time_line::{Extent, Placed, TimeLine};
pub use weights::{Surveyed, Weigher};
