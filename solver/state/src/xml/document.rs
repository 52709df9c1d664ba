//! XML text to a shallow tree of elements. Only XML's own five entities are known.

use std::borrow::Cow;
use std::str::FromStr;

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, escape};

use super::XmlFault;

/// An instance nests five deep.
const MAX_DEPTH: usize = 32;
const MAX_ATTRIBUTES: usize = 64;

pub struct Element {
    pub name: Box<str>,
    offset: usize,
    attributes: Vec<(Box<str>, Box<str>)>,
    children: Vec<Element>,
}

impl Element {
    pub fn fault(&self, message: impl Into<String>) -> XmlFault {
        XmlFault { offset: self.offset, message: message.into() }
    }

    pub fn get(&self, attribute: &str) -> Option<&str> {
        self.attributes.iter().find(|(name, _)| **name == *attribute).map(|(_, value)| &**value)
    }

    pub fn require(&self, attribute: &str) -> Result<&str, XmlFault> {
        self.get(attribute).ok_or_else(|| self.lacks(attribute))
    }

    pub fn lacks(&self, attribute: &str) -> XmlFault {
        self.fault(format!("`<{}>` has no `{attribute}`", self.name))
    }

    pub fn number<T: FromStr>(&self, attribute: &str) -> Result<Option<T>, XmlFault> {
        let invalid =
            |text: &str| self.fault(format!("`{attribute}` must be a natural number, not {text:?}"));
        self.get(attribute).map(|text| text.parse().map_err(|_| invalid(text))).transpose()
    }

    pub fn children<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Self> {
        self.children.iter().filter(move |child| *child.name == *name)
    }

    /// A misspelt element must not pass for an absent one.
    pub fn allow_only(&self, names: &[&str]) -> Result<(), XmlFault> {
        match self.children.iter().find(|child| !names.contains(&&*child.name)) {
            Some(stray) => {
                Err(stray.fault(format!("`<{}>` does not belong in `<{}>`", stray.name, self.name)))
            }
            None => Ok(()),
        }
    }

    fn open(tag: &BytesStart, offset: usize) -> Result<Self, XmlFault> {
        let mut element =
            Self { name: tag.name().0.into(), offset, attributes: Vec::new(), children: Vec::new() };
        for attribute in tag.attributes() {
            let attribute =
                attribute.map_err(|error| element.fault(format!("bad XML attribute: {error}")))?;
            let value: Cow<str> = escape::unescape(&attribute.value)
                .map_err(|error| element.fault(format!("bad escape in `{}`: {error}", attribute.key.0)))?;
            if element.attributes.len() == MAX_ATTRIBUTES {
                return Err(element.fault(format!("an element may have at most {MAX_ATTRIBUTES} attributes")));
            }
            element.attributes.push((attribute.key.0.into(), value.into()));
        }
        element.attributes.shrink_to_fit();
        Ok(element)
    }
}

/// The root element.
pub fn parse(text: &str) -> Result<Element, XmlFault> {
    let mut reader = Reader::from_str(text);
    let mut open: Vec<Element> = Vec::new();
    let mut root = None;
    loop {
        let offset = reader.buffer_position() as usize;
        let fault = |message: &str| XmlFault { offset, message: message.to_owned() };
        let event = reader.read_event().map_err(|error| XmlFault {
            offset: reader.error_position() as usize,
            message: format!("bad XML: {error}"),
        })?;
        let closed = match event {
            Event::Start(_) | Event::Empty(_) if root.is_some() => {
                return Err(fault("a file has one root element"));
            }
            Event::Start(_) if open.len() == MAX_DEPTH => {
                return Err(fault(&format!("elements may nest at most {MAX_DEPTH} deep")));
            }
            Event::Start(tag) => {
                open.push(Element::open(&tag, offset)?);
                None
            }
            Event::Empty(tag) => Some(Element::open(&tag, offset)?),
            Event::End(_) => open.pop().map(|mut closed| {
                closed.children.shrink_to_fit();
                closed
            }),
            Event::DocType(_) => {
                return Err(fault("a DOCTYPE is refused, since entities are never expanded"));
            }
            Event::GeneralRef(_) => {
                return Err(fault("an entity is refused here: an instance holds no text"));
            }
            Event::Text(stray) if !stray.trim().is_empty() => {
                let blank = stray.len() - stray.trim_start().len();
                return Err(XmlFault {
                    offset: offset + blank,
                    message: "an instance holds no text between its tags".into(),
                });
            }
            Event::Eof => break,
            _ => None,
        };
        match (closed, open.last_mut()) {
            (Some(closed), Some(parent)) => parent.children.push(closed),
            (Some(closed), None) => root = Some(closed),
            (None, _) => {}
        }
    }
    match open.pop() {
        Some(unclosed) => {
            Err(unclosed.fault(format!("the file ends before this `<{}>` is closed", unclosed.name)))
        }
        None => root.ok_or(XmlFault { offset: 0, message: "the file has no `<alloy>` element".to_owned() }),
    }
}
