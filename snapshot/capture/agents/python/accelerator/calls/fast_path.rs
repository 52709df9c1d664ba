//! Sends the commonest hit without the agent: the return of a plain method under `Class.*`, in a program's only thread.
//!
//! The start of such a call is *deferred*: it is only noted here. If the agent has *armed* the receiver with a shadow,
//! the return updates that, and writes the change to the launcher. The agent learns of both when it next does anything,
//! and then goes on as if it had seen them itself. So any doubt here is settled by handing the call to the agent.
//! `fastpath.py` is its other half.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::filter::{AgentCall, CallRoute};
use super::frame::CallFrame;
use super::origins::{HitOrigin, OriginCache};
use super::partner::FastPathPartner;
use super::site::PlainSite;
use crate::cpython::export::{Definitions, Exported, method};
use crate::cpython::{AddressMap, CollectorPause, PyAddress, PyResult, Raised, Strong, is_only_thread};
use crate::pipe::LauncherPipe;
use crate::scalars::write_natural;
use crate::shadow::{HitRoots, HitSummary, SharedShadow, UpdateHalt};

const MOST_UNTIDIED: u64 = 256;
const MOST_UNREPORTED: usize = 64;
/// About so many characters of a change stand for one object.
const RECORD_SIZE: usize = 64;

struct DeferredCall {
    site: Rc<PlainSite>,
    frame: CallFrame,
    origin: Rc<HitOrigin>,
    /// As they were at the start, since a function may reassign its parameters.
    arguments: Vec<Strong>,
}

impl DeferredCall {
    fn roots(&self) -> PyResult<Strong> {
        let roots = Strong::dict()?;
        let names = self.site.parameters.iter().map(|(_, root, _)| root);
        names.zip(&self.arguments).try_for_each(|(name, value)| roots.set_item(name, value)).map(|()| roots)
    }
}

struct ArmedReceiver {
    shadow: Rc<SharedShadow>,
    pipe: Rc<LauncherPipe>,
    /// Its id in dumps, which tells it from a later object at its address.
    number: u64,
    point: u64,
    token: Strong,
}

struct SentHit {
    receiver: Rc<ArmedReceiver>,
    origin: Rc<HitOrigin>,
    summary: HitSummary,
    has_released: bool,
}

#[derive(Default)]
pub struct HitFastPath {
    /// `None` once it is closed.
    partner: RefCell<Option<Rc<FastPathPartner>>>,
    deferred: RefCell<Option<DeferredCall>>,
    armed: RefCell<AddressMap<PyAddress, Rc<ArmedReceiver>>>,
    /// How many were left when those with closed shadows were last dropped.
    survivors: Cell<usize>,
    origins: OriginCache,
    /// The latest hit of each receiver, in order, of which the agent has not heard.
    unreported: RefCell<Vec<SentHit>>,
    /// Those with calls that the agent has not counted. Counting in its dict would look like a change of the program's.
    called: RefCell<Vec<Rc<PlainSite>>>,
    /// How many objects have been sent since the agent tidied up, and after how many it next must.
    untidied: Cell<(u64, u64)>,
    line: Cell<Vec<u8>>,
}

impl HitFastPath {
    /// `None` unless this is the only thread, and the agent is not at work in it.
    fn idle_partner(&self) -> PyResult<Option<Rc<FastPathPartner>>> {
        let Some(partner) = self.partner.borrow().clone().filter(|_| is_only_thread()) else {
            return Ok(None);
        };
        Ok(partner.exclusion.get(&partner.owner)?.is_none().then_some(partner))
    }

    /// A function starts. Python code runs only through `ask`.
    pub fn enter(
        &self,
        site: Rc<PlainSite>,
        frame: CallFrame,
        receiver: &Strong,
        ask: AgentCall<'_>,
    ) -> PyResult<CallRoute> {
        let Some(partner) = self.idle_partner()? else { return Ok(CallRoute::Agent) };
        if partner.rival[0].with_entry(&partner.rival[1], |_| ())?.is_some() {
            return Ok(CallRoute::Agent);
        }
        let _pause = CollectorPause::start();
        if let Some(outer) = &*self.deferred.borrow() {
            let is_same =
                outer.site.point == site.point && outer.arguments[0].address() == receiver.address();
            if !(is_same && frame.is_within(outer.frame.address())) {
                return Ok(CallRoute::Agent);
            }
            self.note_call(&site);
            return Ok(CallRoute::Nobody);
        }
        if partner.calls_by_thread.dict_length() > 0 {
            if !partner.encloses(&site, &frame, receiver)? {
                return Ok(CallRoute::Agent);
            }
            self.note_call(&site);
            return Ok(CallRoute::Nobody);
        }
        // What is left are generators, which enclose a call only while they run.
        for caller in
            frame.callers().take(if partner.calls_by_frame.dict_length() > 0 { usize::MAX } else { 0 })
        {
            if partner.follows(caller.address())? {
                return Ok(CallRoute::Agent);
            }
        }
        let origin = self.origins.of(&partner, &site, &frame, ask)?;
        // A signal's handler may have started a thread meanwhile.
        if !is_only_thread() {
            return Ok(CallRoute::Agent);
        }
        let arguments = site.parameters.iter().map(|(parameter, ..)| frame.argument(parameter));
        let arguments = arguments.collect::<PyResult<_>>()?;
        self.deferred.replace(Some(DeferredCall { site, frame, origin, arguments }));
        Ok(CallRoute::Deferred)
    }

    fn note_call(&self, site: &Rc<PlainSite>) {
        if site.uncounted.replace(site.uncounted.get() + 1) == 0 {
            self.called.borrow_mut().push(Rc::clone(site));
        }
    }

    fn take_if_of(&self, frame: &CallFrame) -> Option<DeferredCall> {
        self.deferred.borrow_mut().take_if(|call| call.frame.address() == frame.address())
    }

    /// Forgets a call that has ended, if neither this nor the agent has dealt with it.
    pub fn abandon(&self, frame: &CallFrame) {
        drop(self.take_if_of(frame));
    }

    /// A function returns.
    pub fn leave(
        &self,
        frame: &CallFrame,
        result: &Strong,
        tell_agent: impl FnOnce() -> PyResult<()>,
    ) -> PyResult<()> {
        let Some(partner) = self.idle_partner()? else { return tell_agent() };
        let Some(call) = self.take_if_of(frame) else {
            // The gate tells only of deferred calls, so the agent has taken this one over.
            let is_followed = matches!(frame, CallFrame::Bare(_))
                || partner.calls_by_thread.dict_length() > 0
                || partner.follows(frame.address())?;
            return if is_followed { tell_agent() } else { Ok(()) };
        };
        // A signal's handler may run in the middle of this, and must find the agent busy.
        partner.exclusion.set(&partner.owner, &partner.thread)?;
        let sent = self.send(&partner, &call, result).map_err(Raised::fetch);
        partner.exclusion.set(&partner.owner, &Strong::none())?;
        if let Ok(Some(hit)) = sent {
            return self.conclude(&partner, &call, result, hit);
        }
        self.deferred.replace(Some(call));
        tell_agent()?;
        // The agent meets any other failure again, and reports it.
        sent.err().filter(|error| error.is_interruption()).map_or(Ok(()), |error| Err(error.restore()))
    }

    /// Gives `None` if nothing was sent.
    fn send(
        &self,
        partner: &FastPathPartner,
        call: &DeferredCall,
        result: &Strong,
    ) -> PyResult<Option<SentHit>> {
        let (site, this) = (&call.site, &call.arguments[0]);
        let armed = self.armed.borrow().get(&this.address()).cloned();
        let Some(receiver) = armed.filter(|it| it.point == site.point && it.shadow.is_open.get()) else {
            return Ok(None);
        };
        let _pause = CollectorPause::start();
        let origin = Rc::clone(&call.origin);
        let Some(mut shadow) = receiver.shadow.borrow() else { return Ok(None) };
        if shadow.number_of(this.address()) != Some(receiver.number) || shadow.is_worn() {
            return Ok(None);
        }

        let point = Strong::int(site.point)?;
        let hit = partner.hits.item(&point)?.to_int()? + 1;
        let mut line = self.line.take();
        line.clear();
        write_natural(site.point, &mut line);
        line.extend_from_slice(br#" {"change":"#);
        write_natural(receiver.shadow.number, &mut line);
        line.push(b',');
        line.extend_from_slice(&origin.text);
        line.extend_from_slice(br#","event":"exit","hit":"#);
        write_natural(hit, &mut line);
        line.push(b',');

        let names = site.parameters.iter().map(|(.., quoted)| &quoted[..]);
        let named: Vec<_> = names.zip(&call.arguments).chain([(&br#""result""#[..], result)]).collect();
        let kept = std::slice::from_ref(this);
        let start = line.len();
        match shadow.update(
            &HitRoots { named: &named, kept, earlier: &[], follows: true, lists_objects: false },
            &mut line,
        ) {
            Ok(_) => shadow.confirm(),
            Err(UpdateHalt::Stale) => return Ok(None),
            Err(UpdateHalt::Raised) => return Err(Raised),
        }
        let (objects, due) = self.untidied.get();
        self.untidied.set((objects + 1 + ((line.len() - start) / RECORD_SIZE) as u64, due));
        line.extend_from_slice(b"}\n");
        if !receiver.pipe.send(&line) {
            // The agent connects anew if it can, and then starts with no bases.
            receiver.shadow.is_open.set(false);
            return Ok(None);
        }
        self.line.set(line);
        partner.hits.set_item(&point, &Strong::int(hit)?)?;
        self.note_call(site);
        let (summary, has_released) = (shadow.summary(), shadow.take_has_released());
        drop(shadow);
        Ok(Some(SentHit { receiver, origin, summary, has_released }))
    }

    /// Has the agent do what cannot wait after a hit.
    fn conclude(
        &self,
        partner: &FastPathPartner,
        call: &DeferredCall,
        result: &Strong,
        hit: SentHit,
    ) -> PyResult<()> {
        // The agent notes which other instances a hit has included, where that costs little.
        let has_company = hit.summary.is_cheap && !hit.summary.is_alone;
        let hit_has_released = hit.has_released;
        let is_full = {
            let mut unreported = self.unreported.borrow_mut();
            unreported.retain(|earlier| !Rc::ptr_eq(&earlier.receiver, &hit.receiver));
            unreported.push(hit);
            unreported.len() >= MOST_UNREPORTED
        };
        if let Some(audit) = &partner.audit {
            audit.call(&[&call.roots()?, result])?;
        }
        if has_company || is_full {
            partner.catch_up.call(&[])?;
        }
        partner.kept.sweep_recent();
        let (objects, due) = self.untidied.get();
        // A small table of the keeper's is due after every hit, and mostly has nothing to free.
        let has_work = || objects >= MOST_UNTIDIED || partner.kept.has_unreferenced();
        if hit_has_released || objects >= due && (due > 0 || has_work()) {
            self.untidied.set((0, 0));
            self.untidied.set((0, partner.tidy.call(&[&Strong::int(objects)?])?.to_int()?));
        }
        Ok(())
    }

    fn arm(&self, [receiver, shadow, point, token, pipe]: &[Strong; 5]) -> PyResult<Strong> {
        let (shadow, pipe) = (shadow.exported::<SharedShadow>()?, pipe.exported()?);
        let (point, token) = (point.to_int()?, token.clone());
        let Some(number) = shadow.borrow().and_then(|mut shadow| shadow.number_of(receiver.address())) else {
            return Ok(Strong::none());
        };
        let mut armed = self.armed.take();
        if armed.len() > 2 * self.survivors.get() + 64 {
            let lasts = |address, known: &ArmedReceiver| {
                known.shadow.borrow().and_then(|mut shadow| shadow.number_of(address)) == Some(known.number)
            };
            armed.retain(|&address, known| lasts(address, known));
            self.survivors.set(armed.len());
        }
        armed.insert(receiver.address(), Rc::new(ArmedReceiver { shadow, pipe, number, point, token }));
        drop(self.armed.replace(armed));
        Ok(Strong::none())
    }

    fn has_news(&self, []: &[Strong; 0]) -> PyResult<Strong> {
        Ok(Strong::flag(self.deferred.borrow().is_some() || !self.called.borrow().is_empty()))
    }

    fn take_hits(&self, []: &[Strong; 0]) -> PyResult<Strong> {
        self.called.take().iter().try_for_each(|site| site.count_calls())?;
        Strong::list(self.unreported.take().into_iter().map(
            |SentHit { receiver, origin, summary, .. }| {
                Strong::tuple(&[&receiver.token, &origin.origin, &summary.to_python()?])
            },
        ))
    }

    fn take_call(&self, []: &[Strong; 0]) -> PyResult<Strong> {
        let frame = self.deferred.borrow().as_ref().map(|call| call.frame.clone());
        let Some(frame) = frame.and_then(|frame| frame.object()) else { return Ok(Strong::none()) };
        let Some(call) = self.deferred.take() else { return Ok(Strong::none()) };
        Strong::tuple(&[&call.site.token, &frame, &call.roots()?, &call.origin.origin])
    }

    fn close(&self, []: &[Strong; 0]) -> PyResult<Strong> {
        self.origins.clear();
        drop((
            self.partner.take(),
            self.deferred.take(),
            self.armed.take(),
            self.unreported.take(),
            self.called.take(),
        ));
        Ok(Strong::none())
    }
}

impl Exported for HitFastPath {
    const NAME: &std::ffi::CStr = c"_accelerator.FastPath";

    fn create(arguments: &Strong) -> PyResult<Rc<Self>> {
        let [given] = arguments.to_array()?;
        let partner = FastPathPartner::read(&given)?;
        Ok(Rc::new(Self { partner: RefCell::new(Some(Rc::new(partner))), ..Self::default() }))
    }

    fn methods() -> Definitions {
        vec![
            method!(c"arm", HitFastPath::arm),
            method!(c"has_news", HitFastPath::has_news),
            method!(c"take_hits", HitFastPath::take_hits),
            method!(c"take_call", HitFastPath::take_call),
            method!(c"close", HitFastPath::close),
        ]
    }
}
