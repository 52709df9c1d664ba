//! The body of a quantified gate, lifted out of its circuit so that it can be built again with
//! other inputs, in the same circuit or another.

use embee_spec::Diagnostic;
use foldhash::{HashMap, HashSet};

use super::{Circuit, Gate, Lit};

pub(crate) struct Template {
    /// The nodes under the body, operands first.
    nodes: Vec<(Lit, Gate, Vec<Lit>)>,
    unknowns: Vec<(Lit, Diagnostic)>,
    /// The inputs that gates inside the body bind. Each copy gets its own.
    inner: HashSet<Lit>,
    body: Lit,
}

impl Template {
    pub fn new(circuit: &Circuit, body: Lit) -> Self {
        let mut seen = HashSet::default();
        let mut pending = vec![body];
        let mut nodes = Vec::new();
        let mut inner = HashSet::default();
        while let Some(lit) = pending.pop() {
            let lit = Lit::of_node(lit.node());
            if seen.insert(lit) {
                let (gate, operands) = (circuit.gate(lit), circuit.operands(lit));
                if gate == Gate::Exists {
                    inner.extend(&operands[1..]);
                }
                pending.extend(operands);
                nodes.push((lit, gate, operands.to_vec()));
            }
        }
        nodes.sort_unstable_by_key(|node| node.0);
        Self { nodes, unknowns: circuit.unknowns.clone(), inner, body }
    }

    /// The body in `target`, with each of its free inputs replaced.
    pub fn build(&self, target: &mut Circuit, mut replace: impl FnMut(&mut Circuit, Lit) -> Lit) -> Lit {
        let mut built: HashMap<usize, Lit> = HashMap::default();
        for (lit, gate, operands) in &self.nodes {
            let copy = |lit: &Lit| built[&lit.node()].signed(lit.is_positive());
            let operands: Vec<Lit> = operands.iter().map(copy).collect();
            let copy = match gate {
                Gate::False => Lit::FALSE,
                Gate::Input if self.inner.contains(lit) => target.input(),
                Gate::Input => replace(target, *lit),
                Gate::Unknown => {
                    let known = self.unknowns.iter().find(|(unknown, _)| unknown == lit);
                    target.unknown(known.expect("every unknown has a reason").1.clone())
                }
                Gate::And => target.all(operands),
                Gate::Ite => target.ite(operands[0], operands[1], operands[2]),
                Gate::Exists => target.exists(&operands[1..], operands[0]),
            };
            built.insert(lit.node(), copy);
        }
        built[&self.body.node()].signed(self.body.is_positive())
    }
}
