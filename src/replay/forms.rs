//! Keeps the pointer guard sound on a driver that reports errors late, from a thread of its own.
//!
//! The guard follows bindings, so it must know whether each call that changes one was refused.
//! Asking after every such call would leave the driver's thread idle. So it is asked once for each
//! form of call: its arguments, and the state that a refusal can depend on.

use super::Step;
use super::context::Form;
use crate::gl::{Shape, Type};

impl Step<'_> {
    /// Its form, unless the driver has accepted that before.
    pub(super) fn new_form(&self) -> Option<Form> {
        let arrays = &self.context.arrays;
        let state = [
            arrays.bound.name == 0,
            arrays.bound.array_buffer == 0,
            self.context.list.is_none(),
        ];
        let mut form = Form::default();
        form[0] = self.prototype.id.index() as u32;
        form[1] = state
            .into_iter()
            .fold(arrays.stack.len() as u32, |bits, flag| {
                bits << 1 | u32::from(flag)
            });
        for ((word, parameter), slot) in form[2..]
            .iter_mut()
            .zip(self.prototype.command.parameters)
            .zip(self.slots.iter())
        {
            // Of an offset or an address, only the sign can matter.
            let is_place = parameter.shape != Shape::Value || parameter.base == Type::Size;
            *word = if is_place {
                (*slot as i64).signum() as u32
            } else {
                *slot as u32
            };
        }
        (!self.context.accepted_forms.contains(&form)).then_some(form)
    }
}
