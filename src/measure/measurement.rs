//! Carries a plan out: runs its replays in turn, and sees that each one's ending counts.

use std::thread;

use tempfile::TempDir;

use super::attribution::plan_cuts;
use super::join::Join;
use super::plan::{Plan, Request};
use super::runner::{Account, Receiver, Runner, temporary_folder};
use super::spill::Spill;
use super::survey::{LAST_SEGMENT, Survey};
use super::task::{Replay, SideResult};
use super::{Error, Input, interrupted};
use crate::profile::{
    About, Architecture, Contents, CutPlan, Cuts, Detail, Event, Profile, Report, SCHEMA,
    ShaderCache, Status, TimeLine,
};
use crate::replay::Problem;

#[derive(Clone)]
pub struct Measurement<'a> {
    pub input: &'a Input,
    pub request: Request,
    pub runner: Runner<'a>,
}

type EventSink<'a, E> = dyn FnMut(Event) -> Result<(), E> + 'a;

/// A measurement in progress.
struct Progress<'a> {
    input: &'a Input,
    request: &'a Request,
    runner: Runner<'a>,
    _warm_cache: Option<TempDir>,
    about: About,
    side_result: Option<SideResult>,
    /// How many frames every replay so far has got through, if one has stopped short.
    most_frames: u64,
}

/// Why the replay that leads the join was stopped.
enum Stop<E> {
    Mismatch(String),
    Other(E),
}

impl<E: From<Error>> From<Error> for Stop<E> {
    fn from(error: Error) -> Self {
        Self::Other(error.into())
    }
}

impl Measurement<'_> {
    /// Gives every event to `sink`. A replay that fails is no error here: see [`About::failure`].
    pub fn run<E: From<Error>>(
        &self,
        sink: &mut EventSink<E>,
    ) -> Result<(About, Option<SideResult>), E> {
        let input = self.input;
        let request = &self.clone().with_skips_found()?.request;
        if !request.options.counters.is_empty() && request.options.detail == Detail::Frame {
            return Err(
                Error::Request("--counters needs --detail pass, draw or call".into()).into(),
            );
        }
        let plan = request.plan();
        let is_warm = request.shader_cache == ShaderCache::Warm;
        if plan.survey.is_some() || request.reads_contents || request.runs > 1 || is_warm {
            input.spool()?;
        }
        let warm_cache = is_warm.then(temporary_folder).transpose()?;
        let trace = input.identity();
        let runs = request.runs;
        let shader_cache = request.shader_cache;
        let mut progress = Progress {
            input,
            request,
            runner: warm_cache.as_ref().map_or_else(
                || self.runner.clone(),
                |folder| self.runner.with_cache(folder),
            ),
            _warm_cache: warm_cache,
            about: About {
                trace,
                runs,
                shader_cache,
                ..About::new(&request.replaying, &request.options)
            },
            side_result: None,
            most_frames: u64::MAX,
        };
        progress.carry_out(plan, sink)?;
        Ok((progress.about, progress.side_result))
    }

    /// Keeps the whole profile in memory.
    pub fn collect(&self) -> Result<(Profile, Option<SideResult>), Error> {
        let mut profile = Profile {
            schema: SCHEMA,
            ..Profile::default()
        };
        let mut open = Vec::new();
        let (about, side_result) = self.run::<Error>(&mut |event| {
            profile.add(event, &mut open);
            Ok(())
        })?;
        Ok((Profile { about, ..profile }, side_result))
    }
}

impl Progress<'_> {
    fn carry_out<E: From<Error>>(
        &mut self,
        mut plan: Plan,
        sink: &mut EventSink<E>,
    ) -> Result<(), E> {
        if self.request.shader_cache == ShaderCache::Warm {
            self.warm_cache(&plan)?;
        }
        let counters = plan
            .counters
            .take()
            .map(|replay| self.read_counters(replay))
            .transpose()?
            .unwrap_or_default();
        let Some((survey, surveyed)) = self.survey_with_census(&plan, counters)? else {
            let timing = plan.timing.expect("a plan has a survey or a timed replay");
            return self.time(timing, None, sink);
        };
        if !self.about.counters.is_empty() {
            sink(Event::Counters(self.about.counters.clone(), 0))?;
        }
        let measures = self.request.options.measures;
        let (cuts, is_undisturbed) =
            self.plan_cuts(&survey, surveyed.met_es && plan.desktop.is_some())?;
        let is_sound = self.about.failure.is_none();
        let times = measures.gpu || measures.cpu;
        let suffices = is_sound && plan.survey_may_suffice && (is_undisturbed || !times);
        let Some(mut timing) = plan.timing.take_if(|_| !suffices && !interrupted()) else {
            let is_undisturbed = plan.timing.is_none() || is_undisturbed;
            return self.give_out_survey(&survey, is_undisturbed, sink);
        };
        timing.job.cuts = Cuts::Planned(cuts);
        timing.job.calibration = surveyed.calibration;
        // On a thread of the driver's, a refused call would be noticed only after the calls that
        // depend on it.
        timing.replaying.threaded_driver &=
            !surveyed.status.problems.contains_key(&Problem::GlError);
        self.time(timing, Some((&survey, &surveyed)), sink)
    }

    /// The first failure is the one that is reported. Later replays go no further than it.
    fn fail(&mut self, failure: String, last_frame: Option<u64>) {
        self.about.failure.get_or_insert(failure);
        self.most_frames = self
            .most_frames
            .min(last_frame.map_or(0, |frame| frame + 1));
    }

    fn run<E: From<Error>>(
        &mut self,
        mut replay: Replay,
        warns: bool,
        receive: &mut Receiver<E>,
    ) -> Result<Account, E> {
        replay.job.most_frames = replay.job.most_frames.min(self.most_frames);
        let cold_cache = (self.request.shader_cache == ShaderCache::Cold)
            .then(temporary_folder)
            .transpose()?;
        let runner = cold_cache.as_ref().map_or_else(
            || self.runner.clone(),
            |folder| self.runner.with_cache(folder),
        );
        let mut account = runner.run(self.input, replay, warns, receive)?;
        if self.input.has_changed() {
            self.about.failure = Some("the file has changed while it was being measured".into());
            self.most_frames = 0;
        }
        self.side_result = account
            .ending
            .side_result
            .take()
            .or(self.side_result.take());
        Ok(account)
    }

    fn spill(&mut self, replay: Replay, warns: bool) -> Result<(Spill, Account), Error> {
        let mut spill = Spill::new()?;
        let account = self.run(replay, warns, &mut |report| spill.add(&report))?;
        spill.flush()?;
        Ok((spill, account))
    }

    /// Takes what is the same in every replay from the first.
    fn adopt(&mut self, account: &Account) {
        self.about.trace.program.clone_from(&account.program);
        self.about.driver.clone_from(&account.driver);
        self.about.driver_files.clone_from(&account.driver_files);
        self.about.warnings.clone_from(&account.warnings);
        self.about.status = account.status.clone();
        self.about.notes.extend(account.ending.damage.clone());
        let first = self.request.replaying.frames.first;
        if account.ending.failure.is_none() && first > 0 && account.last_frame.is_none() {
            let frames = account.ending.frames;
            self.fail(
                format!("there is no frame {first}: the trace has {frames} frames, counted from 0"),
                None,
            );
        }
    }

    fn warm_cache(&mut self, plan: &Plan) -> Result<(), Error> {
        // Drivers compile a shader again for counting its pixels.
        for replay in plan.survey.iter().chain(&plan.timing) {
            let mut replay = Replay {
                purpose: "warming the shader cache".into(),
                side_job: None,
                ..replay.clone()
            };
            replay.replaying.repeats = 0;
            replay.job.cuts = Cuts::Fewest;
            if let Some(failure) = self
                .run::<Error>(replay, false, &mut |_| Ok(()))?
                .ending
                .failure
            {
                self.about
                    .failure
                    .get_or_insert(format!("{failure}, while warming the shader cache"));
            }
        }
        Ok(())
    }

    fn read_counters(&mut self, mut replay: Replay) -> Result<Vec<(Spill, usize)>, Error> {
        let mut spills = Vec::new();
        let mut passes = 1;
        while replay.job.counter_pass < passes {
            let (spill, account) = self.spill(replay.clone(), false)?;
            let Some((counters, needed)) = account.counters else {
                return Err(Error::Driver(
                    account
                        .ending
                        .failure
                        .unwrap_or_else(|| "the driver has no counters".into()),
                ));
            };
            if let Some(failure) = account.ending.failure {
                self.about
                    .failure
                    .get_or_insert(format!("{failure}, while reading counters"));
            }
            spills.push((spill, counters.len()));
            self.about.counters.extend(counters);
            replay.job.counter_pass += 1;
            passes = needed;
        }
        let is_unknown = |name: &&String| {
            !self
                .about
                .counters
                .iter()
                .any(|counter| counter.is_named(name))
        };
        match self.request.options.counters.iter().find(is_unknown) {
            Some(name) => Err(Error::Request(format!(
                "this driver has no counter {name:?}; `glprof devices` lists them"
            ))),
            None => Ok(spills),
        }
    }

    /// The calls are counted beside the survey, whose frame times are not used.
    fn survey_with_census(
        &mut self,
        plan: &Plan,
        counters: Vec<(Spill, usize)>,
    ) -> Result<Option<(Survey, Account)>, Error> {
        let reader = self
            .request
            .reads_contents
            .then(|| self.input.reader().ok())
            .flatten();
        let frames = self.request.replaying.frames;
        let frame_end = self.request.replaying.frame_end;
        thread::scope(|scope| {
            let census = reader.map(|reader| {
                scope.spawn(move || Contents::read(reader, frames, frame_end, interrupted))
            });
            let survey = plan
                .survey
                .as_ref()
                .map(|replay| self.survey(replay, plan, counters))
                .transpose();
            if let Some(contents) = census
                .and_then(|census| census.join().ok())
                .filter(|_| !interrupted())
            {
                self.about.census = Some(contents.census);
                self.about.places = contents.places;
                self.about.resources = Some(contents.resources);
            }
            survey
        })
    }

    fn survey(
        &mut self,
        replay: &Replay,
        plan: &Plan,
        counters: Vec<(Spill, usize)>,
    ) -> Result<(Survey, Account), Error> {
        let (mut own, mut account) = self.spill(replay.clone(), true)?;
        self.adopt(&account);
        if let Some(failure) = account.ending.failure.clone() {
            // Results are read late, so a crash takes those of the last sound frames with it.
            let ended = account.ending.frames;
            if account.ending.crashed
                && account
                    .last_frame
                    .map_or(replay.replaying.frames.first, |last| last + 1)
                    < ended
            {
                self.most_frames = self.most_frames.min(ended);
                (own, account) = self.spill(replay.clone(), false)?;
            }
            self.fail(failure, account.last_frame);
        }
        let mut desktop = None;
        if let Some(replay) = plan
            .desktop
            .clone()
            .filter(|_| account.met_es && !interrupted())
        {
            let (spill, counted) = self.spill(replay, false)?;
            let skipped_draws =
                |account: &Account| account.status.problems.get(&Problem::SkippedDraw).copied();
            let skips_more = skipped_draws(&counted) > skipped_draws(&account);
            let obstacle = match &counted.driver {
                Some(driver) if driver.version.starts_with("OpenGL ES") => {
                    Some("this driver has no desktop context to count them on".into())
                }
                _ if skips_more => Some("a desktop context cannot make all of its draws".into()),
                _ => counted
                    .ending
                    .failure
                    .map(|failure| format!("counting on a desktop context failed: {failure}")),
            };
            self.about.notes.extend(
                obstacle.map(|obstacle| format!("GLES cannot count pixels, and {obstacle}")),
            );
            desktop = Some(spill).filter(|_| !skips_more);
        }
        let architecture = account
            .calibration
            .map_or(Architecture::Pipelined, |calibration| {
                calibration.architecture
            });
        // Each repeat ends a frame, except the last of a trace that never swaps.
        let repeated = account
            .ending
            .frames
            .checked_sub(2)
            .filter(|_| self.request.is_endless());
        Ok((
            Survey {
                own,
                desktop,
                counters,
                architecture,
                repeated,
            },
            account,
        ))
    }

    /// Also says whether the survey has disturbed nothing.
    fn plan_cuts(
        &self,
        survey: &Survey,
        has_read_pictures: bool,
    ) -> Result<(CutPlan, bool), Error> {
        let options = &self.request.options;
        let mut plan = CutPlan {
            repeated: survey.repeated,
            ..CutPlan::default()
        };
        let mut is_undisturbed = options.measures.gpu
            && !(has_read_pictures || options.fingerprints || options.measures.memory);
        let mut reader = survey.read()?;
        while options.measures.gpu
            && let Some(surveyed) = reader.next_up_to(LAST_SEGMENT, &mut Vec::new())
        {
            is_undisturbed &= surveyed.is_undisturbed;
            plan.offsets.insert(
                surveyed.segment.id,
                plan_cuts(&surveyed, survey.architecture, options.detail),
            );
        }
        Ok((plan, is_undisturbed))
    }

    fn give_out_survey<E: From<Error>>(
        &mut self,
        survey: &Survey,
        is_undisturbed: bool,
        sink: &mut EventSink<E>,
    ) -> Result<(), E> {
        let options = &self.request.options;
        let counters = self.about.counters.clone();
        let mut join = Join::new(
            options,
            &counters,
            survey.architecture,
            Some(survey.read()?),
            Vec::new(),
        );
        while join.add_surveyed(is_undisturbed) {
            join.take(sink)?;
        }
        if !is_undisturbed {
            self.about.time_line = TimeLine::Disturbed;
        }
        if interrupted() {
            self.fail("interrupted".into(), None);
        }
        if !is_undisturbed && self.about.failure.is_some() && join.has_begun() {
            self.about.notes.push(
                "no replay ran at the real speed, so these times are the survey's, and too long"
                    .into(),
            );
        }
        self.conclude(join, sink)
    }

    fn time<E: From<Error>>(
        &mut self,
        mut replay: Replay,
        survey: Option<(&Survey, &Account)>,
        sink: &mut EventSink<E>,
    ) -> Result<(), E> {
        let mut runs = Vec::new();
        let mut accounts = Vec::new();
        // Joining on the thread that replays would leave the GPU idle between frames.
        let streams = matches!(self.runner, Runner::Worker(_));
        let spilled = self.request.runs as usize - usize::from(streams);
        let may_run = |progress: &Self| progress.most_frames > 0 && !interrupted();
        while runs.len() < spilled && may_run(self) {
            let purpose = format!("run {} of {}", runs.len() + 1, self.request.runs);
            let mut run = Replay {
                purpose,
                ..replay.clone()
            };
            run.job.gives_snapshots &= !streams && runs.is_empty();
            let (spill, account) = self.spill(run, survey.is_none() && runs.is_empty())?;
            replay.job.calibration = replay.job.calibration.or(account.calibration);
            if let Some(failure) = &account.ending.failure {
                self.about
                    .failure
                    .get_or_insert(format!("{failure}, in run {}", runs.len() + 1));
            }
            runs.push(spill);
            accounts.push(account);
        }

        let options = &self.request.options;
        let counters = self.about.counters.clone();
        let architecture = survey.map_or(Architecture::Pipelined, |survey| survey.0.architecture);
        let earlier = runs.iter().map(Spill::segments).collect::<Result<_, _>>()?;
        let mut join = Join::new(
            options,
            &counters,
            architecture,
            survey.map(|it| it.0.read()).transpose()?,
            earlier,
        );
        let receive = &mut |join: &mut Join, report| {
            match report {
                Report::Segment(segment) => join
                    .add(&segment)
                    .map_err(|error| Stop::Mismatch(error.to_string()))?,
                Report::Event(event) => join.events.push(event),
                _ => {}
            }
            join.take(sink).map_err(Stop::Other)
        };
        let joined = (|| {
            if streams && may_run(self) {
                let warns = survey.is_none() && accounts.is_empty();
                let account = self.run(replay, warns, &mut |report| receive(&mut join, report))?;
                let failure = account.ending.failure.clone();
                accounts.push(account);
                let Some(failure) = failure else {
                    return Ok(());
                };
                self.about.failure.get_or_insert(failure);
            }
            // What the last run has not reached is given out from the others.
            while let Some(mut segments) = join.promote_earlier() {
                while let Some(segment) = segments.next_up_to(LAST_SEGMENT, &mut join.events) {
                    receive(&mut join, Report::Segment(segment))?;
                }
            }
            Ok(())
        })();
        match joined {
            Ok(()) => {}
            Err(Stop::Mismatch(mismatch)) => self.fail(mismatch, None),
            Err(Stop::Other(error)) => return Err(error),
        }
        if interrupted() {
            self.fail("interrupted".into(), None);
        }
        match survey {
            Some((survey, _)) if !join.has_begun() => {
                return self.give_out_survey(survey, false, sink);
            }
            Some((_, surveyed)) => self.check_pictures(surveyed, &accounts),
            None => accounts
                .first()
                .into_iter()
                .for_each(|first| self.adopt(first)),
        }
        if let Some(Account { status, .. }) = accounts.last() {
            self.about.status = Status {
                problems: std::mem::take(&mut self.about.status.problems),
                ..status.clone()
            };
        }
        self.conclude(join, sink)
    }

    fn check_pictures(&mut self, surveyed: &Account, timed: &[Account]) {
        let differs = |timed: &Account| {
            surveyed
                .last_picture
                .as_ref()
                .zip(timed.last_picture.as_ref())
                .is_some_and(|(one, other)| !one.resembles(other))
        };
        if self.about.failure.is_none() && timed.iter().any(differs) {
            let note = "two replays ended on different pictures, so the counts may not be those \
                of the work that was timed";
            self.about.notes.push(note.into());
        }
    }

    fn conclude<E: From<Error>>(
        &mut self,
        mut join: Join,
        sink: &mut EventSink<E>,
    ) -> Result<(), E> {
        if let Some(survey) = &mut join.survey {
            self.about
                .notes
                .extend(survey.pictures_differ_at.map(|frame| {
                    format!(
                        "pixel counts are missing from frame {frame} on: GLES cannot count them, \
                    and a desktop context draws another picture"
                    )
                }));
            // A label may come after the last work.
            if self.about.failure.is_none() {
                while survey.next_up_to(LAST_SEGMENT, &mut join.events).is_some() {}
            }
        }
        let Status {
            frames,
            frames_ns,
            overhead_ns,
            ..
        } = join.status;
        self.about.status = Status {
            frames,
            frames_ns,
            overhead_ns,
            ..self.about.status.clone()
        };
        join.take(sink)
    }
}
