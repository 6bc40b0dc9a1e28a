//! Runs a frame again and again, each time from the state that its real run had.

use super::replayer::{Functions, Halt, Replayer};
use super::{Context, Contexts, Observer, Options, Problem, Warning};
use crate::state::{Rewind, SCRIPT_THREAD};
use crate::trace::Batch;

/// A script makes some calls that a context may lack or refuse. The check of the first repeat shows
/// whether that matters.
struct Unwatched;

impl Observer for Unwatched {}

/// `swaps` says whether the frame has a call that ends it.
pub(super) fn repeat<O: Observer>(
    replayer: &mut Replayer<O>,
    frame: &[Batch],
    rewind: &Rewind,
    repeats: u64,
    swaps: bool,
) -> Result<(), Halt> {
    run_script(
        replayer.contexts,
        &rewind.save,
        &mut Functions::new(),
        rewind.copies,
        rewind.needs_windows.then_some(Context::save_window),
    )?;
    replayer
        .observer
        .repeats_wait(rewind.work_needs_windows || rewind.copies);
    replayer.observer.checkpoint();
    // Planning its calls anew each time would hold the next run up.
    let mut restoring = Functions::new();
    let mut real_picture = None;
    for run in 0..=repeats {
        let is_last = run == repeats;
        if !is_last {
            replayer.contexts.start_repeatable();
        }
        replayer.run_frame(frame, !swaps && !is_last)?;
        let picture = |contexts: &mut Contexts| contexts.current().and_then(Context::picture);
        if run == 0 {
            real_picture = picture(replayer.contexts);
        } else if run == 1
            && picture(replayer.contexts) != real_picture.take()
            && let Some(last) = frame.iter().flat_map(Batch::calls).next_back()
        {
            let text = "a repeat of this frame draws another picture than the real one".into();
            let function = last.name().to_owned();
            replayer.observer.warn(Warning {
                call: last.no(),
                function,
                problem: Problem::InexactRepeat,
                text,
            });
        }
        if !is_last {
            replayer.contexts.rewind(replayer.observer);
            let restores_windows = match replayer.observer.only_times_next() {
                true => rewind.work_needs_windows,
                false => rewind.needs_windows,
            };
            run_script(
                replayer.contexts,
                &rewind.restore,
                &mut restoring,
                rewind.copies,
                restores_windows.then_some(Context::restore_window),
            )?;
            replayer.observer.rewound();
        }
    }
    Ok(())
}

fn run_script(
    contexts: &mut Contexts,
    script: &[Batch],
    functions: &mut Functions,
    copies: bool,
    on_window: Option<fn(&mut Context)>,
) -> Result<(), Halt> {
    let options = Options::default();
    let mut observer = Unwatched;
    let mut replayer = Replayer::new(contexts, &options, &mut observer);
    replayer.functions = std::mem::take(functions);
    replayer.run_frame(script, false)?;
    *functions = replayer.functions;
    contexts.forget_thread(SCRIPT_THREAD);
    for id in contexts.ids() {
        contexts.visit(id, |context| {
            if let Some(on_window) = on_window {
                on_window(context);
            }
            // The copies must not count for the next run.
            if on_window.is_some() || copies {
                context.driver.finish();
            }
        });
    }
    Ok(())
}
