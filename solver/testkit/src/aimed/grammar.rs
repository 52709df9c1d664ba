//! Texts with choices in them: `a;b` between backticks, and in a grammar, `$rule`.

use std::collections::HashMap;

use fastrand::Rng;

/// One text for each way to choose.
pub fn every_choice(line: &str) -> Vec<String> {
    let [before, options, after] = line.splitn(3, '`').collect::<Vec<_>>()[..] else {
        return vec![line.to_owned()];
    };
    options.split(';').flat_map(|option| every_choice(&format!("{before}{option}{after}"))).collect()
}

pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.is_empty() && !line.starts_with("//"))
}

/// Each line is `rule: text`, and deep in a question only a rule's first line is used.
///
/// Variables are of a kind, named by a capital letter. `$N+` makes one, whose scope starts at the next `|`
/// and ends with its brackets. `$N0` is the innermost, `$N1` the one before, and `$N` any.
pub struct QuestionGrammar<'a>(HashMap<&'a str, Vec<&'a str>>);

impl<'a> QuestionGrammar<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut rules = HashMap::<_, Vec<_>>::new();
        for (rule, text) in lines(text).map(|line| line.split_once(": ").expect(line)) {
            rules.entry(rule).or_default().push(text);
        }
        Self(rules)
    }

    pub fn draw(&self, rule: &str, seed: u64) -> String {
        let mut rng = Rng::with_seed(seed);
        loop {
            let depth = rng.u32(3..=5);
            let scope = vec!["x".to_owned()];
            let mut draft =
                QuestionDraft { grammar: self, rng: &mut rng, scope, made: 0, habits: HashMap::new() };
            if let Some(text) = draft.rule(rule, depth).filter(|text| text.len() < 260) {
                return text;
            }
        }
    }
}

struct QuestionDraft<'a> {
    grammar: &'a QuestionGrammar<'a>,
    rng: &'a mut Rng,
    scope: Vec<String>,
    made: usize,
    /// Most rules of the planner wait for two parts that are alike, so choices are often repeated.
    habits: HashMap<&'a str, usize>,
}

impl<'a> QuestionDraft<'a> {
    fn choose(&mut self, among: &'a str, count: usize) -> usize {
        let habit = self.habits.get(among).copied().filter(|&habit| habit < count && self.rng.bool());
        let choice = habit.unwrap_or_else(|| self.rng.usize(..count));
        self.habits.insert(among, choice);
        choice
    }

    fn rule(&mut self, name: &str, depth: u32) -> Option<String> {
        let (&name, texts) = self.grammar.0.get_key_value(name).expect(name);
        let outer = self.scope.len();
        (0..4).find_map(|_| {
            let text = texts[if depth == 0 { 0 } else { self.choose(name, texts.len()) }];
            let expanded = self.text(text, depth.saturating_sub(1));
            self.scope.truncate(outer);
            expanded
        })
    }

    /// `None` if it needs a variable that is not in scope.
    fn text(&mut self, text: &'a str, depth: u32) -> Option<String> {
        let pick = |(at, part): (usize, &'a str)| {
            let options: Vec<_> = part.split(';').collect();
            if at % 2 == 0 { part } else { options[self.choose(part, options.len())] }
        };
        let chosen: String = text.split('`').enumerate().map(pick).collect();
        let (mut expanded, mut declared, mut brackets) = (String::new(), Vec::new(), Vec::new());
        for (at, mut piece) in chosen.split('$').enumerate() {
            if at > 0 {
                let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '+';
                let name;
                (name, piece) = piece.split_at(piece.find(|c| !is_in_name(c)).unwrap_or(piece.len()));
                expanded += &match name.starts_with(char::is_uppercase) {
                    true => self.variable(name, &mut declared)?,
                    false => self.rule(name, depth)?,
                };
            }
            for mark in piece.chars() {
                match mark {
                    '|' => self.scope.append(&mut declared),
                    '(' | '{' => brackets.push(self.scope.len()),
                    ')' | '}' => self.scope.truncate(brackets.pop().expect(text)),
                    _ => {}
                }
            }
            expanded += piece;
        }
        Some(expanded)
    }

    fn variable(&mut self, name: &str, declared: &mut Vec<String>) -> Option<String> {
        let kind = name[..1].to_lowercase();
        let is_of_kind = |var: &&String| var.starts_with(&kind) || (kind == "n" && *var == "x");
        let innermost_first: Vec<_> = self.scope.iter().rev().filter(is_of_kind).cloned().collect();
        match &name[1..] {
            "+" => {
                self.made += 1;
                declared.push(format!("{kind}{}", self.made));
                declared.last().cloned()
            }
            "" => self.rng.choice(innermost_first),
            position => innermost_first.get(position.parse::<usize>().unwrap()).cloned(),
        }
    }
}
