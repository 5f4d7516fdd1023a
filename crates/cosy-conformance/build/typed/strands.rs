//! Scopes, races and shared memory, written so that the order of turns changes no result.
//!
//! Each variable around a scope is for one strand to change, or for all to read. A strand has a log of its own, and
//! does not panic. What strands do to shared memory commutes, and it is read only when none is left.

use super::generator::Generator;
use super::scope::{Access, Company, Scope, Variable};
use super::types::Ty;

/// The statements that change shared memory. Each count has one kind of change.
#[rustfmt::skip]
const CHANGES: &[&str] = &[
    "env.counts[0].fetch_add($n, SeqCst);", "env.counts[0].fetch_sub($n, SeqCst);", "env.counts[1].fetch_xor($n, SeqCst);",
    "env.counts[2].fetch_max($n, SeqCst);", "env.counts[3].fetch_or($n & $n, SeqCst);",
    "{ let more = $n; let _ = env.counts[0].fetch_update(SeqCst, SeqCst, |old| Some(old.wrapping_add(more))); }",
    "{ let (more, mut old) = ($n, 0u64); \
       while let Err(now) = env.counts[0].compare_exchange(old, old.wrapping_add(more), SeqCst, SeqCst) { old = now; } }",
    "{ let more = $n; env.table.lock().unwrap()[$j] ^= more; }",
    "{ let (more, at) = ($n, $j); let mut guard = env.table.lock().unwrap(); let old = guard[at]; thread::yield_now(); guard[at] = old ^ more; }",
    "x# { let more = $n; let mut guard = env.table.lock().unwrap(); let old = guard[0]; thread::yield_now(); \
          guard[0] = old ^ more; if $q { $J; } guard[1] ^= 5; }",
    "{ let more = $n; loop { if let Ok(mut guard) = env.table.try_lock() { guard[2] ^= more; break; } thread::yield_now(); } }",
];

const LOOKS: &[&str] = &[
    "see(env.counts[$j].load(SeqCst), log);",
    "{ let row = *env.table.lock().unwrap(); see(row.digest(), log); }",
];

impl Generator {
    /// What a program with strands adds behind a statement.
    pub fn aside(&mut self) -> String {
        let (ty, Company { depth, races }) = (Ty::Bool, self.company);
        let budget = self.budget;
        let code = match self.rng.u8(..8) {
            0..3 if !races => self.produce(CHANGES, &ty, None, 0),
            3 if depth == 0 => self.produce(LOOKS, &ty, None, 0),
            3..6 if depth > 0 => "thread::yield_now();".to_owned(),
            _ => String::new(),
        };
        self.budget = budget;
        code
    }

    /// A statement with a scope or a race.
    pub fn at_once(&mut self) -> String {
        self.budget = self.budget.saturating_sub(1);
        match self.chance(25) {
            true => self.race(),
            false => self.thread_scope(),
        }
    }

    /// What a closure sees that may do so much with each variable, which is at most to write it.
    fn captures(&self, access: impl Fn(usize) -> Option<Access>) -> Scope {
        let mut variables = self.scope.variables.clone();
        for (index, variable) in variables.iter_mut().enumerate() {
            match access(index) {
                Some(most) if most < variable.access => variable.access = most,
                Some(_) => {}
                None => variable.is_locked = true,
            }
        }
        Scope {
            block_start: variables.len(),
            first_movable: variables.len(),
            variables,
            nesting: self.scope.nesting.min(1),
            ..Scope::default()
        }
    }

    fn seeing(&mut self, scope: Scope, write: impl FnOnce(&mut Self) -> String) -> String {
        let (outer, company) = (std::mem::replace(&mut self.scope, scope), self.company);
        self.company.depth += 1;
        let code = write(self);
        (self.scope, self.company) = (outer, company);
        code
    }

    /// The statements and the result of a closure that gives an `Outcome` of `ty`.
    fn strand(&mut self, mut scope: Scope, own: Vec<Variable>, ty: &Ty) -> String {
        scope.variables.extend(own);
        scope.result = Some(ty.clone());
        // Even the last strand of a program gets one piece.
        self.budget = self.budget.max(1);
        self.seeing(scope, |this| {
            let (statement, look) = (this.statement(), this.look_at_block());
            let value = this.value(ty, 0);
            format!("{statement}thread::yield_now();\n{look}Ok({value})")
        })
    }

    /// Both sides compute the same, one of them perhaps later. The loser is stopped somewhere on its way.
    fn race(&mut self) -> String {
        let (ty, scope) = (self.usual_type(), self.captures(|_| Some(Access::Read)));
        let outer = self.company;
        self.company.races = true;
        let body = self.strand(scope, Vec::new(), &ty);
        self.company = outer;
        let [first, second] = [(); 2].map(|()| {
            let delay = "thread::yield_now(); ".repeat(self.rng.usize(..3));
            format!("|| -> Outcome<{ty}> {{ {delay}let log = &mut log.copy(); {body} }}")
        });
        format!("{{ let end = race({first},\n{second});\nsee(end.digest(), log); }}")
    }

    fn thread_scope(&mut self) -> String {
        let (s, spawns) = (self.name("s"), self.rng.usize(1..3));
        let types = Vec::from_iter((0..spawns).map(|_| self.usual_type()));
        let (mut before, mut after) = (String::new(), String::new());
        let mut givens = Vec::new();
        for ty in &types {
            let (given, log) = (self.name("given"), self.name("log"));
            before += &format!("let {given}: {ty} = {}; ", self.value(ty, 1));
            before += &format!("let mut {log} = [log.copy(), log.copy(), log.copy()];\n");
            after += &format!("for each in &{log} {{ see(each.hash, log); }}\n");
            givens.push((given, log));
        }
        // The number of a spawn, or `spawns` for the scope's own closure, or more for all.
        let owners = Vec::from_iter(
            self.scope
                .variables
                .iter()
                .map(|_| self.rng.usize(..spawns + 2)),
        );
        let out_owner = self.scope.has_out.then(|| self.rng.usize(..=spawns));
        let view_of = |this: &Self, who| Scope {
            has_out: out_owner == Some(who),
            ..this.captures(|index| match owners[index] {
                owner if owner == who => Some(Access::Write),
                owner => (owner > spawns).then_some(Access::Read),
            })
        };
        let (mut starts, mut joins) = (String::new(), String::new());
        for (who, (ty, (given, log))) in types.iter().zip(&givens).enumerate() {
            let [start, join] = match self.chance(60) {
                true => self.spawn(&s, view_of(self, who), ty, given, log),
                false => self.spawns(&s, view_of(self, who), ty, given, log),
            };
            starts += &start;
            joins.insert_str(if self.chance(50) { 0 } else { joins.len() }, &join);
        }
        let ty = self.usual_type();
        let scope = Scope {
            result: Some(ty.clone()),
            ..view_of(self, spawns)
        };
        let body = self.seeing(scope, |this| {
            let statement = if this.chance(60) {
                this.statement()
            } else {
                String::new()
            };
            format!("{starts}{statement}{joins}Ok({})", this.value(&ty, 0))
        });
        format!(
            "{{ {before}let end = thread::scope(|{s}| -> Outcome<{ty}> {{\n{body}\n}});\n\
             {after}see(end.digest(), log); }}"
        )
    }

    /// One strand, which borrows what it sees and takes `given`. Gives its start, and its join if it has one.
    fn spawn(&mut self, s: &str, scope: Scope, ty: &Ty, given: &str, log: &str) -> [String; 2] {
        let (own, handle) = (self.name("v"), self.name("handle"));
        let body = self.strand(
            scope,
            vec![Variable::new(&own, ty.clone(), Access::Own)],
            ty,
        );
        let spawn = format!(
            "{s}.spawn(|| -> Outcome<{ty}> {{ let (log, mut {own}) = (&mut {log}[0], {given});\n{body} }});\n"
        );
        match self.chance(75) {
            true => [
                format!("let {handle} = {spawn}"),
                format!("see({handle}.join().unwrap().digest(), log);\n"),
            ],
            false => [spawn, String::new()],
        }
    }

    /// Up to three strands from a loop, whose closures are `move`. All read `given`, and each takes a new value.
    fn spawns(&mut self, s: &str, scope: Scope, ty: &Ty, given: &str, log: &str) -> [String; 2] {
        let [own, lent, handles] = ["v", "v", "handles"].map(|prefix| self.name(prefix));
        let value = self.seeing(Scope::default(), |this| this.value(ty, 0));
        let variables = vec![
            Variable::new(&lent, ty.clone(), Access::Read),
            Variable::new(&own, ty.clone(), Access::Own),
        ];
        let body = self.strand(
            Scope {
                nesting: scope.nesting,
                ..Scope::default()
            },
            variables,
            ty,
        );
        let spawn = format!(
            "{{ let ({lent}, mut {own}): (_, {ty}) = (&{given}, {value}); each.hash ^= log.hash; log.hash ^= 9;\n\
             {s}.spawn(move || -> Outcome<{ty}> {{ let log = each;\n{body} }}) }}"
        );
        let count = self.fill("$j", ty, None, 0);
        let each = format!("{log}.iter_mut().take({count})");
        let join =
            format!("for handle in {handles} {{ see(handle.join().unwrap().digest(), log); }}\n");
        match self.rng.u8(..4) {
            0 => [
                format!("for each in {each} {{ {spawn}; }}\n"),
                String::new(),
            ],
            1 => [
                format!(
                    "for each in {each} {{ let handle = {spawn}; see(handle.join().unwrap().digest(), log); }}\n"
                ),
                String::new(),
            ],
            2 if self.has_heap => [
                format!(
                    "let mut {handles} = Vec::new(); for each in {each} {{ {handles}.push({spawn}); }}\n"
                ),
                join,
            ],
            _ => [
                format!(
                    "let {handles} = {{ let [one, two, three] = &mut {log}; [one, two, three].map(|each| {spawn}) }};\n"
                ),
                join,
            ],
        }
    }
}
