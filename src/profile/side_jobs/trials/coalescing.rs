//! Keeps an edit in force over a run of draws. Setting it anew for each would cost what no real fix
//! does.

use super::candidate::Edits;
use super::facts::Facts;

impl Facts {
    pub fn coalesced(&self, original: &Edits) -> Edits {
        let mut edits = original.clone();
        for pair in self.pieces.windows(2) {
            let [one, next] = pair else { continue };
            let Some(shared) = original
                .before
                .get(&one.no)
                .filter(|own| original.before.get(&next.no) == Some(own))
            else {
                continue;
            };
            let are_made =
                !original.left_out.contains(one.no) && !original.left_out.contains(next.no);
            let are_adjacent = one.context == next.context
                && one.no < next.no
                && !original.after.contains_key(&one.no);
            if are_made && are_adjacent && shared.iter().all(|edit| next.disturbance.spares(edit)) {
                edits.before.remove(&next.no);
                (one.no..next.no).for_each(|call| edits.held.insert(call));
            }
        }
        edits
    }
}
