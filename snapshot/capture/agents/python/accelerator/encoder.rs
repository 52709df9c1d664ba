//! What the shadows of one walker share: its classes, and the agent's functions for what they cannot write.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use crate::class::ClassRecipe;
use crate::cpython::export::{Definitions, Exported, method};
use crate::cpython::{AddressMap, DictNews, PyAddress, PyResult, Raised, Strong, ffi};
use crate::kept::KeptTable;
use crate::scalars::is_scalar;
use crate::shadow::{Shadow, SharedShadow};

pub struct ShadowEncoder {
    /// `None` once it is closed.
    fallback: RefCell<Option<Rc<AgentFallback>>>,
    classes: RefCell<AddressMap<PyAddress, Rc<ClassRecipe>>>,
    /// The oldest comes first.
    shadows: RefCell<Vec<Weak<SharedShadow>>>,
    /// What the shadows have let go of. The agent empties the list when it holds no lock.
    released: Strong,
    has_released: Cell<bool>,
    pub dict_news: DictNews,
}

/// The methods of a `Fallback` of `recipes.py`.
pub struct AgentFallback {
    recipe: Strong,
    identify: Strong,
    kept: Rc<KeptTable>,
    /// What the keeper knows the walker by, and what gives its next number.
    user: u64,
    next_number: Strong,
    pub value: Strong,
    pub record: Strong,
    pub describe: Strong,
    pub finish: Strong,
}

/// What the agent's table of identities says of an object.
pub struct ObjectIdentity {
    pub number: u64,
    /// Without a weak reference, the keeper holds the object, and says when it lets go.
    pub reference: Option<Strong>,
    /// Whether the program could tell if it died late.
    pub is_mortal: bool,
}

/// A `Written` of `recipes.py`.
pub struct AgentText {
    pub text: Box<[u8]>,
    /// The objects that it refers to, each with its number and its key.
    pub objects: Vec<[Strong; 3]>,
    /// The values in it whose text could change.
    pub changeable: Vec<Strong>,
    pub types: Vec<[Strong; 2]>,
    pub is_local: bool,
}

impl AgentText {
    pub fn read(written: &Strong) -> PyResult<Self> {
        let [text, queue, changeable, types, is_local] = written.to_array()?;
        let object = |queued: &Strong| queued.to_array().map(|[value, number, _, key]| [value, number, key]);
        Ok(Self {
            text: text.to_utf8()?.into(),
            objects: queue.to_vec()?.iter().map(object).collect::<PyResult<_>>()?,
            changeable: changeable.to_vec()?,
            types: types.to_vec()?.iter().map(Strong::to_array).collect::<PyResult<_>>()?,
            is_local: is_local.is_true(),
        })
    }
}

impl ShadowEncoder {
    pub fn fallback(&self) -> PyResult<Rc<AgentFallback>> {
        self.fallback.borrow().clone().ok_or_else(|| Raised::new("the encoder is closed"))
    }

    pub fn class_of(&self, value: &Strong) -> PyResult<Rc<ClassRecipe>> {
        if let Some(known) = self.classes.borrow().get(&value.class_address()) {
            return Ok(Rc::clone(known));
        }
        let class = value.class();
        let recipe =
            Rc::new(ClassRecipe::read(class.clone(), &self.fallback()?.recipe.call(&[value, &class])?)?);
        self.classes.borrow_mut().insert(class.address(), Rc::clone(&recipe));
        Ok(recipe)
    }

    pub fn identify(
        &self,
        value: &Strong,
        class: &ClassRecipe,
        shadow: &Weak<SharedShadow>,
    ) -> PyResult<ObjectIdentity> {
        let fallback = self.fallback()?;
        if class.is_weak {
            let [number, reference, is_weakly_known] =
                fallback.identify.call(&[value, &class.shape])?.to_array()?;
            let is_mortal = class.has_finalizer || is_weakly_known.is_true();
            return Ok(ObjectIdentity { number: number.to_int()?, reference: Some(reference), is_mortal });
        }
        let number = fallback.kept.number(value, fallback.user, &fallback.next_number, shadow)?;
        Ok(ObjectIdentity { number, reference: None, is_mortal: false })
    }

    pub fn add_shadow(&self, shadow: &Rc<SharedShadow>) {
        let mut shadows = self.shadows.borrow_mut();
        shadows.retain(|known| known.upgrade().is_some_and(|shadow| !shadow.has_ended.get()));
        shadows.push(Rc::downgrade(shadow));
    }

    /// The numbers of the shadows that pass a test, apart from one that is being updated.
    pub fn shadows_that(&self, test: impl Fn(&mut Shadow) -> bool) -> Vec<u64> {
        let passes = |shared: &Rc<SharedShadow>| {
            !shared.has_ended.get() && shared.borrow().is_some_and(|mut it| test(&mut it))
        };
        self.shadows
            .borrow()
            .iter()
            .filter_map(Weak::upgrade)
            .filter(passes)
            .map(|shadow| shadow.number)
            .collect()
    }

    /// Gives up a reference without running a finaliser.
    pub fn release(&self, value: Strong) {
        let is_flat = |items: Vec<Strong>| items.iter().all(is_scalar);
        let is_harmless = value.count() > 1
            || is_scalar(&value)
            || value.has_class(&raw const ffi::PyTuple_Type)
                && value.to_vec().map_err(Raised::clear).is_ok_and(is_flat);
        if !is_harmless {
            self.has_released.set(true);
            self.released.append(&value).unwrap_or_else(Raised::clear);
        }
    }

    /// Whether something was released since the last time that this was asked.
    pub fn take_has_released(&self) -> bool {
        self.has_released.take()
    }

    fn having(&self, [value]: &[Strong; 1]) -> PyResult<Strong> {
        let having = self.shadows_that(|shadow| shadow.number_of(value.address()).is_some());
        Strong::list(having.into_iter().map(Strong::int))
    }

    fn forget_classes(&self, []: &[Strong; 0]) -> PyResult<Strong> {
        drop(self.classes.take());
        Ok(Strong::none())
    }

    fn close(&self, []: &[Strong; 0]) -> PyResult<Strong> {
        drop(self.fallback.take());
        self.forget_classes(&[])
    }
}

impl Exported for ShadowEncoder {
    const NAME: &std::ffi::CStr = c"_accelerator.Encoder";

    fn create(arguments: &Strong) -> PyResult<Rc<Self>> {
        let [fallback, released, has_dict_versions] = arguments.to_array()?;
        let [kept, user, next_number] = fallback.named(c"held")?.to_array()?;
        let fallback = AgentFallback {
            recipe: fallback.named(c"recipe")?,
            identify: fallback.named(c"identify")?,
            kept: kept.exported()?,
            user: user.to_int()?,
            next_number,
            value: fallback.named(c"value")?,
            record: fallback.named(c"record")?,
            describe: fallback.named(c"describe")?,
            finish: fallback.named(c"finish")?,
        };
        let fallback = RefCell::new(Some(Rc::new(fallback)));
        let dict_news = if has_dict_versions.is_true() { DictNews::Versions } else { DictNews::Watcher };
        let (classes, shadows, has_released) = Default::default();
        Ok(Rc::new(Self { fallback, classes, shadows, released, has_released, dict_news }))
    }

    fn methods() -> Definitions {
        vec![
            method!(c"having", ShadowEncoder::having),
            method!(c"forget_classes", ShadowEncoder::forget_classes),
            method!(c"close", ShadowEncoder::close),
        ]
    }
}
