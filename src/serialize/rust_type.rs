//! What the name of a Rust type says of a value, where serde's own model says too little.

/// Serde passes through these without a word, so the value in hand is the one inside.
const WRAPPERS: [&str; 9] = ["Box", "Rc", "Arc", "Cow", "Cell", "RefCell", "Mutex", "RwLock", "Reverse"];

/// A name as [`std::any::type_name`] gives it, without the references and wrappers around it.
#[derive(Clone, Copy)]
pub(super) struct RustType(&'static str);

impl RustType {
    pub fn new(name: &'static str) -> Self {
        let bare = Self(name.trim_start_matches('&').trim_start_matches("mut "));
        let is_wrapper =
            ["core", "alloc", "std"].contains(&bare.package()) && WRAPPERS.contains(&bare.simple_name());
        match bare.0.split_once('<') {
            Some((_, inner)) if is_wrapper => Self::new(inner.trim_start_matches("'_, ")),
            _ => bare,
        }
    }

    fn path(self) -> &'static str {
        // The name of a type that is local to a method starts with `<`.
        let end = self
            .0
            .rfind(">::")
            .map_or(0, |at| if self.0.starts_with('<') || self.0.contains("::<impl") { at + 3 } else { 0 });
        let rest = &self.0[end..];
        &self.0[..end + rest.find(['<', '>', ',']).unwrap_or(rest.len())]
    }

    pub fn package(self) -> &'static str {
        self.0.split(':').next().unwrap_or_default()
    }

    pub fn simple_name(self) -> &'static str {
        self.path().rsplit("::").next().unwrap_or_default()
    }

    pub fn is_set(self) -> bool {
        !self.is_array() && self.simple_name().ends_with("Set")
    }

    /// Serde gives arrays as tuples, and only this tells them apart.
    pub fn is_array(self) -> bool {
        self.0.chars().find(|c| "[(".contains(*c)) == Some('[')
    }
}
