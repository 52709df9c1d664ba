//! Remembers what the agent has said of each function, and of its calls on the instances of each class.

use std::cell::{Cell, RefCell};
use std::hash::Hasher;
use std::rc::Rc;

use super::fast_path::HitFastPath;
use super::frame::{CallFrame, CallParameter};
use super::site::PlainSite;
use crate::cpython::export::{Definitions, Exported, method};
use crate::cpython::{AddressHasher, AddressMap, PyAddress, PyResult, Raised, Strong, ffi};
use crate::scalars;

/// Runs a step that calls the agent, in such a way that the interpreter reports none of its events.
pub type AgentCall<'a> = &'a dyn Fn(&dyn Fn() -> PyResult<Strong>) -> PyResult<Strong>;

/// Who deals with a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CallRoute {
    Nobody,
    Agent,
    /// The fast path, which must be told of its end.
    Deferred,
}

#[derive(Clone)]
enum CallJudgement {
    Always(CallRoute),
    /// It depends on the class of this first parameter.
    ByReceiver(Rc<CallParameter>),
    Plain(Rc<PlainSite>),
    NoMethod(Rc<ClassMembers>),
}

/// A function that takes a watched instance, and would be watched if it were made a method of the class or the instance.
struct ClassMembers {
    /// Those of the class and its bases.
    namespaces: Vec<Strong>,
    hash: u64,
}

impl ClassMembers {
    fn hash(namespaces: &[Strong]) -> u64 {
        let mut hasher = AddressHasher::default();
        for namespace in namespaces {
            namespace.all_entries(|_, member| {
                hasher.write_usize(member.address().0);
                true
            });
        }
        hasher.finish()
    }

    fn are_as_they_were(&self) -> bool {
        Self::hash(&self.namespaces) == self.hash
    }
}

fn has_bound_method(object: &Strong) -> bool {
    let is_bound = |value: &Strong| value.has_class(&raw const ffi::PyMethod_Type);
    object.instance_dict().map_err(Raised::clear).is_ok_and(|it| !it.all_entries(|_, value| !is_bound(value)))
}

struct KnownJudgement {
    /// Held, so that its address stays its own. That keeps none of the program's data alive.
    code: Strong,
    /// A weak reference.
    class: Option<Strong>,
    judgement: CallJudgement,
}

impl KnownJudgement {
    /// False if another class has come to have the address.
    fn is_about(&self, class: PyAddress) -> bool {
        // SAFETY: It is a weak reference.
        self.class.as_ref().is_none_or(|reference| unsafe { reference.leads_to(class) })
    }
}

#[derive(Default)]
pub struct CallFilter {
    /// `Dispatcher.judge`. Without it, every call goes to the agent.
    judge: RefCell<Option<Strong>>,
    fast_path: RefCell<Option<Rc<HitFastPath>>>,
    /// By the code and the class, which is 0 for what holds of the code alone.
    known: RefCell<AddressMap<(PyAddress, PyAddress), KnownJudgement>>,
    /// How many were left when those about dead objects were last dropped.
    survivors: Cell<usize>,
    resets: Cell<u64>,
}

impl CallFilter {
    pub fn fast_path(&self) -> Option<Rc<HitFastPath>> {
        self.fast_path.borrow().clone()
    }

    /// A function starts.
    pub fn route(
        &self,
        code: &Strong,
        frame: impl FnOnce() -> PyResult<CallFrame>,
        ask: AgentCall<'_>,
    ) -> PyResult<CallRoute> {
        let judge = |receiver: Option<&Strong>| {
            let key = (code.address(), receiver.map(Strong::class_address).unwrap_or_default());
            if let Some(known) = self.recall(key) {
                return Ok(known);
            }
            ask(&|| self.learn(code, receiver.map(Strong::class)).map(|()| Strong::none()))?;
            Ok(self.recall(key).unwrap_or(CallJudgement::Always(CallRoute::Agent)))
        };
        let parameter = match judge(None)? {
            CallJudgement::ByReceiver(parameter) => parameter,
            CallJudgement::Always(route) => return Ok(route),
            CallJudgement::Plain(_) | CallJudgement::NoMethod(_) => return Ok(CallRoute::Agent),
        };
        let frame = frame()?;
        let mut receiver = frame.argument(&parameter)?;
        if parameter.is_rest {
            receiver =
                receiver.item(&Strong::int(0)?).map_err(Raised::clear).unwrap_or_else(|()| Strong::none());
        }
        match (judge(Some(&receiver))?, self.fast_path()) {
            (CallJudgement::Always(route), _) => Ok(route),
            (CallJudgement::Plain(site), Some(fast_path)) => fast_path.enter(site, frame, &receiver, ask),
            (CallJudgement::NoMethod(members), _) if !members.are_as_they_were() => {
                let _outdated = self.known.borrow_mut().remove(&(code.address(), receiver.class_address()));
                judge(Some(&receiver)).map(|_| CallRoute::Agent)
            }
            (CallJudgement::NoMethod(_), _) if !has_bound_method(&receiver) => Ok(CallRoute::Nobody),
            _ => Ok(CallRoute::Agent),
        }
    }

    fn recall(&self, key: (PyAddress, PyAddress)) -> Option<CallJudgement> {
        self.known
            .borrow()
            .get(&key)
            .filter(|known| known.is_about(key.1))
            .map(|known| known.judgement.clone())
    }

    fn learn(&self, code: &Strong, class: Option<Strong>) -> PyResult<()> {
        let (Some(judge), resets) = (self.judge.borrow().clone(), self.resets.get()) else { return Ok(()) };
        let Some(answer) = judge.call(&[code, &class.clone().unwrap_or_else(Strong::none)])?.if_present()
        else {
            return Ok(());
        };
        let judgement = if scalars::is_scalar(&answer) {
            CallJudgement::Always(if answer.is_true() { CallRoute::Agent } else { CallRoute::Nobody })
        } else if class.is_none() {
            let [index, name, is_rest] = answer.to_array()?;
            CallJudgement::ByReceiver(Rc::new(CallParameter {
                index: index.to_int()? as usize,
                name,
                is_rest: is_rest.is_true(),
            }))
        } else if answer.has_class(&raw const ffi::PyList_Type) {
            let namespaces = answer.to_vec()?;
            CallJudgement::NoMethod(Rc::new(ClassMembers {
                hash: ClassMembers::hash(&namespaces),
                namespaces,
            }))
        } else {
            CallJudgement::Plain(Rc::new(PlainSite::read(answer)?))
        };
        let reference = class.as_ref().map(Strong::weak_reference).transpose()?;
        if self.known.borrow().len() > 2 * self.survivors.get() + 1024 {
            let is_dead = |key: &(PyAddress, PyAddress), it: &mut KnownJudgement| {
                it.code.count() == 1 || !it.is_about(key.1)
            };
            let _dead: Vec<_> = self.known.borrow_mut().extract_if(is_dead).collect();
            self.survivors.set(self.known.borrow().len());
        }
        // Another thread may have changed the watchers meanwhile.
        if resets != self.resets.get() {
            return Ok(());
        }
        let key = (code.address(), class.as_ref().map(Strong::address).unwrap_or_default());
        let _old = self
            .known
            .borrow_mut()
            .insert(key, KnownJudgement { code: code.clone(), class: reference, judgement });
        Ok(())
    }

    fn reset(&self, [judge, fast_path, has_same_plans]: &[Strong; 3]) -> PyResult<Strong> {
        let fast_path = fast_path.clone().if_present().map(|path| path.exported()).transpose()?;
        self.resets.set(self.resets.get() + 1);
        // All this is dropped only at the end, since that may run Python code.
        let _old = (self.judge.replace(judge.clone().if_present()), self.fast_path.replace(fast_path));
        let is_outdated =
            |&(_, class): &(PyAddress, PyAddress), _: &mut _| class.0 != 0 || !has_same_plans.is_true();
        let _outdated: Vec<_> = self.known.borrow_mut().extract_if(is_outdated).collect();
        Ok(Strong::none())
    }

    /// The `PY_START` callback of `sys.monitoring`, after the agent's own.
    fn on_start(&self, [agent, code, offset]: &[Strong; 3]) -> PyResult<Strong> {
        let is_unwatched =
            matches!(self.recall((code.address(), PyAddress(0))), Some(CallJudgement::Always(_)));
        // The agent switches off the events of code that it does not watch.
        if is_unwatched || self.route(code, CallFrame::present, &|step| step())? == CallRoute::Agent {
            return agent.call(&[code, offset]);
        }
        Ok(Strong::none())
    }

    /// The same for `PY_RETURN`.
    fn on_return(&self, [agent, code, offset, result]: &[Strong; 4]) -> PyResult<Strong> {
        let tell_agent = || agent.call(&[code, offset, result]).map(drop);
        match self.fast_path() {
            Some(fast_path) => fast_path.leave(&CallFrame::present()?, result, tell_agent)?,
            None => tell_agent()?,
        }
        Ok(Strong::none())
    }
}

impl Exported for CallFilter {
    const NAME: &std::ffi::CStr = c"_accelerator.Filter";

    fn create(_: &Strong) -> PyResult<Rc<Self>> {
        Ok(Rc::default())
    }

    fn methods() -> Definitions {
        vec![
            method!(c"reset", CallFilter::reset),
            method!(c"on_start", CallFilter::on_start),
            method!(c"on_return", CallFilter::on_return),
        ]
    }
}
