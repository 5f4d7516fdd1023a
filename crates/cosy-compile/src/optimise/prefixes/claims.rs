//! Statements whose proofs rest on one another, also in circles.

/// Something that holds if, in each of its needs, one of the claims does.
pub(super) type Claim = u32;

/// The claim that needs nothing.
pub(super) const CERTAIN: Claim = 0;

pub(super) struct Claims {
    /// Per claim, the needs that it can meet.
    meets: Vec<Vec<usize>>,
    /// Per need, whose it is and how many claims can meet it.
    needs: Vec<(Claim, usize)>,
}

impl Claims {
    pub fn new() -> Claims {
        Claims {
            meets: vec![Vec::new()],
            needs: Vec::new(),
        }
    }

    pub fn add(&mut self) -> Claim {
        self.meets.push(Vec::new());
        self.meets.len() as Claim - 1
    }

    /// A claim that holds if one of `options` does.
    pub fn any(&mut self, options: &[Claim]) -> Claim {
        if let [only] = *options {
            return only;
        }
        let claim = self.add();
        self.require(claim, options);
        claim
    }

    /// Has `claim` fail unless one of `options` holds.
    pub fn require(&mut self, claim: Claim, options: &[Claim]) {
        for &option in options {
            self.meets[option as usize].push(self.needs.len());
        }
        self.needs.push((claim, options.len()));
    }

    /// Per claim, whether it holds if those that are `denied` do not. A circle holds unless
    /// something breaks it, which is induction over the turns of a loop.
    pub fn settle(&self, denied: &[Claim]) -> Vec<bool> {
        let (mut holds, mut needs) = (vec![true; self.meets.len()], self.needs.clone());
        let unmet = needs.iter().filter(|need| need.1 == 0).map(|need| need.0);
        let mut failed = Vec::from_iter(unmet.chain(denied.iter().copied()));
        while let Some(claim) = failed.pop() {
            if std::mem::replace(&mut holds[claim as usize], false) {
                for &need in &self.meets[claim as usize] {
                    let (owner, left) = &mut needs[need];
                    *left -= 1;
                    failed.extend((*left == 0).then_some(*owner));
                }
            }
        }
        holds
    }
}
