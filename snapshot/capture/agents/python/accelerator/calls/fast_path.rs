//! Sends the commonest hit without the agent: the return of a plain method under `Class.*`, in a program's only thread.
//!
//! The start of such a call is *deferred*: it is only noted here. If the agent has *armed* the receiver with a shadow,
//! the return updates that, and writes the change to the launcher. The agent learns of both when it next does anything,
//! and then goes on as if it had seen them itself. So any doubt here is settled by handing the call to the agent.
//! `fastpath.py` is its other half.

use std::cell::{Cell, RefCell};
use std::ffi::c_int;
use std::rc::Rc;

use super::filter::{AgentCall, CallRoute};
use super::frame::{CallFrame, CallParameter};
use super::pipe::LauncherPipe;
use crate::cpython::export::{Definitions, Exported, method};
use crate::cpython::{Address, AddressMap, CollectorPause, PyResult, Raised, Strong, is_only_thread};
use crate::scalars::{self, write_natural};
use crate::shadow::{Halt, HitRoots, HitSummary, SharedShadow};

const MOST_ORIGINS: usize = 4096;
const MOST_UNTIDIED: u64 = 256;
const MOST_UNREPORTED: usize = 64;
/// About so many characters of a change stand for one object.
const RECORD_SIZE: usize = 64;

/// A method and a class of receivers whose calls may be deferred: a `Shortcut` of `fastpath.py`.
pub struct PlainSite {
    token: Strong,
    point: u64,
    /// The counts of the breakpoint's calls, and this method's key there.
    calls: [Strong; 2],
    /// The receiver comes first. Each has its name as a root, and that as JSON.
    parameters: Vec<(CallParameter, Strong, Vec<u8>)>,
}

impl PlainSite {
    pub fn read(token: Strong) -> PyResult<Self> {
        let parameter = |parts: &Strong| {
            let ([index, name, root], mut quoted) = (parts.to_array()?, Vec::new());
            scalars::write(&root, &mut quoted);
            Ok((CallParameter { index: index.to_int()? as usize, name, is_rest: false }, root, quoted))
        };
        Ok(Self {
            point: token.named(c"point")?.to_int()?,
            calls: [token.named(c"calls")?, token.named(c"method")?],
            parameters: token
                .named(c"parameters")?
                .to_vec()?
                .iter()
                .map(parameter)
                .collect::<PyResult<_>>()?,
            token,
        })
    }

    fn count_call(&self) -> PyResult<()> {
        let [counts, method] = &self.calls;
        let count = counts.with_entry(method, Strong::to_int)?.transpose()?.unwrap_or(0);
        counts.set_item(method, &Strong::int(count + 1)?)
    }
}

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
    /// Its id in dumps, which tells it from a later object at its address.
    number: u64,
    point: u64,
    token: Strong,
}

struct HitOrigin {
    /// Held, so that their addresses stay their own.
    _subjects: (Rc<PlainSite>, Option<Strong>),
    origin: Strong,
    text: Vec<u8>,
}

struct SentHit {
    receiver: Rc<ArmedReceiver>,
    origin: Rc<HitOrigin>,
    summary: HitSummary,
    has_released: bool,
}

/// The attributes of a `Partner` of `fastpath.py`.
struct FastPathPartner {
    exclusion: Strong,
    owner: Strong,
    thread: Strong,
    rival: [Strong; 2],
    calls_by_frame: Strong,
    calls_by_thread: Strong,
    /// The names of what is read of a `Call`.
    call_attributes: [Strong; 2],
    hits: Strong,
    kept: Strong,
    conditions: Vec<[Strong; 2]>,
    origin: Strong,
    catch_up: Strong,
    tidy: Strong,
    audit: Option<Strong>,
}

#[derive(Default)]
pub struct FastPath {
    /// `None` once it is closed.
    partner: RefCell<Option<Rc<FastPathPartner>>>,
    pipe: Cell<Option<LauncherPipe>>,
    deferred: RefCell<Option<DeferredCall>>,
    armed: RefCell<AddressMap<Address, Rc<ArmedReceiver>>>,
    /// How many were left when those with closed shadows were last dropped.
    survivors: Cell<usize>,
    /// By the site, the caller's code and the place in that. They hold while the conditions have these values.
    origins: RefCell<AddressMap<(usize, Address, c_int), Rc<HitOrigin>>>,
    conditions: RefCell<Vec<Option<Strong>>>,
    /// The latest hit of each receiver, in order, of which the agent has not heard.
    unreported: RefCell<Vec<SentHit>>,
    /// How many objects have been sent since the agent tidied up, and after how many it next must.
    untidied: Cell<(u64, u64)>,
    line: Cell<Vec<u8>>,
}

impl FastPath {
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
            return site.count_call().map(|()| CallRoute::Nobody);
        }
        if partner.calls_by_thread.dict_length() > 0 {
            let is_inner = partner.encloses(&site, &frame, receiver)?;
            return if is_inner {
                site.count_call().map(|()| CallRoute::Nobody)
            } else {
                Ok(CallRoute::Agent)
            };
        }
        // What is left are generators, which enclose a call only while they run.
        for caller in
            frame.callers().take(if partner.calls_by_frame.dict_length() > 0 { usize::MAX } else { 0 })
        {
            if partner.follows(caller.address())? {
                return Ok(CallRoute::Agent);
            }
        }
        let origin = self.origin(&partner, &site, &frame, ask)?;
        // A signal's handler may have started a thread meanwhile.
        if !is_only_thread() {
            return Ok(CallRoute::Agent);
        }
        let arguments = site.parameters.iter().map(|(parameter, ..)| frame.argument(parameter));
        let arguments = arguments.collect::<PyResult<_>>()?;
        self.deferred.replace(Some(DeferredCall { site, frame, origin, arguments }));
        Ok(CallRoute::Deferred)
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
        let (Some(mut shadow), Some(pipe)) = (receiver.shadow.borrow(), self.pipe.get()) else {
            return Ok(None);
        };
        if shadow.number_of(this.address()) != Some(receiver.number) || shadow.is_worn() || !pipe.is_ours() {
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
            Err(Halt::Stale) => return Ok(None),
            Err(Halt::Raised) => return Err(Raised),
        }
        let (objects, due) = self.untidied.get();
        self.untidied.set((objects + 1 + ((line.len() - start) / RECORD_SIZE) as u64, due));
        line.extend_from_slice(b"}\n");
        if !pipe.send(&line) {
            self.pipe.set(None);
        }
        self.line.set(line);
        partner.hits.set_item(&point, &Strong::int(hit)?)?;
        site.count_call()?;
        let (summary, has_released) = (shadow.summary(), shadow.take_has_released());
        drop(shadow);
        Ok(Some(SentHit { receiver, origin, summary, has_released }))
    }

    fn origin(
        &self,
        partner: &FastPathPartner,
        site: &Rc<PlainSite>,
        frame: &CallFrame,
        ask: AgentCall<'_>,
    ) -> PyResult<Rc<HitOrigin>> {
        for ([table, key], known) in partner.conditions.iter().zip(self.conditions.borrow_mut().iter_mut()) {
            if table.with_entry(key, Strong::address)? != known.as_ref().map(Strong::address) {
                *known = table.with_entry(key, Strong::clone)?;
                drop(self.origins.take());
            }
        }
        let (code, offset) = frame.call_site().unzip();
        let key = (
            Rc::as_ptr(site) as usize,
            code.as_ref().map(Strong::address).unwrap_or_default(),
            offset.unwrap_or(0),
        );
        if let Some(known) = self.origins.borrow().get(&key) {
            return Ok(Rc::clone(known));
        }
        let caller = frame.callers().next().unwrap_or_else(Strong::none);
        let [origin, text, is_lasting] = ask(&|| partner.origin.call(&[&site.token, &caller]))?.to_array()?;
        let made =
            Rc::new(HitOrigin { _subjects: (Rc::clone(site), code), origin, text: text.to_utf8()?.to_vec() });
        if self.origins.borrow().len() >= MOST_ORIGINS {
            drop(self.origins.take());
        }
        if is_lasting.is_true() {
            self.origins.borrow_mut().insert(key, Rc::clone(&made));
        }
        Ok(made)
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
        let (objects, due) = self.untidied.get();
        // A small table of the keeper's is due after every hit, and mostly has nothing to free.
        let has_work = || objects >= MOST_UNTIDIED || !partner.kept.all_entries(|_, kept| kept.count() > 1);
        if hit_has_released || objects >= due && (due > 0 || has_work()) {
            self.untidied.set((0, 0));
            self.untidied.set((0, partner.tidy.call(&[&Strong::int(objects)?])?.to_int()?));
        }
        Ok(())
    }

    fn arm(&self, [receiver, shadow, point, token, descriptor, inode]: &[Strong; 6]) -> PyResult<Strong> {
        self.pipe.set(Some(LauncherPipe { descriptor: descriptor.to_int()? as _, inode: inode.to_int()? }));
        let (shadow, point, token) = (shadow.exported::<SharedShadow>()?, point.to_int()?, token.clone());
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
        armed.insert(receiver.address(), Rc::new(ArmedReceiver { shadow, number, point, token }));
        drop(self.armed.replace(armed));
        Ok(Strong::none())
    }

    fn has_news(&self, []: &[Strong; 0]) -> PyResult<Strong> {
        Ok(Strong::flag(self.deferred.borrow().is_some() || !self.unreported.borrow().is_empty()))
    }

    fn take_hits(&self, []: &[Strong; 0]) -> PyResult<Strong> {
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
        drop((
            self.partner.take(),
            self.deferred.take(),
            self.armed.take(),
            self.origins.take(),
            self.unreported.take(),
        ));
        Ok(Strong::none())
    }
}

impl FastPathPartner {
    /// Whether a call is within the agent's outermost one, and that is a hit of the same breakpoint on the same receiver.
    fn encloses(&self, site: &PlainSite, frame: &CallFrame, receiver: &Strong) -> PyResult<bool> {
        let mut outermost = None;
        self.calls_by_thread.with_entry(&self.thread, |calls| {
            calls.all_entries(|_, call| {
                outermost = Some(call.clone());
                false
            })
        })?;
        let Some(call) = outermost else { return Ok(false) };
        let [covers, own_frame] = &self.call_attributes;
        let Some(covered) = call.get(covers)?.if_present() else { return Ok(false) };
        let covered = [0, 1].map(|at| covered.item(&Strong::int(at)?)?.to_int());
        let is_same = matches!(covered, [Ok(point), Ok(key)] if point == site.point && key == receiver.address().0 as u64);
        Ok(is_same && frame.is_within(call.get(own_frame)?.address()))
    }

    /// Whether the agent has a call in progress in the frame at this address.
    fn follows(&self, frame: Address) -> PyResult<bool> {
        let calls = &self.calls_by_frame;
        Ok(calls.dict_length() > 0 && calls.with_entry(&frame.to_python()?, |_| ())?.is_some())
    }
}

impl Exported for FastPath {
    const NAME: &std::ffi::CStr = c"_accelerator.FastPath";

    fn create(arguments: &Strong) -> PyResult<Rc<Self>> {
        let [given] = arguments.to_array()?;
        let partner = FastPathPartner {
            exclusion: given.named(c"exclusion")?,
            owner: Strong::name(c"owner")?,
            thread: given.named(c"thread")?,
            rival: given.named(c"rival")?.to_array()?,
            calls_by_frame: given.named(c"calls_by_frame")?,
            calls_by_thread: given.named(c"calls_by_thread")?,
            call_attributes: [Strong::name(c"covers")?, Strong::name(c"frame")?],
            hits: given.named(c"hits")?,
            kept: given.named(c"kept")?,
            conditions: given
                .named(c"conditions")?
                .to_vec()?
                .iter()
                .map(Strong::to_array)
                .collect::<PyResult<_>>()?,
            origin: given.named(c"origin")?,
            catch_up: given.named(c"catch_up")?,
            tidy: given.named(c"tidy")?,
            audit: given.named(c"audit")?.if_present(),
        };
        let conditions = RefCell::new(vec![None; partner.conditions.len()]);
        Ok(Rc::new(Self { partner: RefCell::new(Some(Rc::new(partner))), conditions, ..Self::default() }))
    }

    fn methods() -> Definitions {
        vec![
            method!(c"arm", FastPath::arm),
            method!(c"has_news", FastPath::has_news),
            method!(c"take_hits", FastPath::take_hits),
            method!(c"take_call", FastPath::take_call),
            method!(c"close", FastPath::close),
        ]
    }
}
