//! Scopes and strands: the primitives of `library/thread.rs`.

use super::lowerer::Lowerer;
use super::records::strands::{Current, Scope, Strands};
use super::records::value::{Diverged, Flow, Scalar, Value, word};
use crate::ir::{Operand, StrandOp, Var};

impl Lowerer<'_> {
    /// The number of the strand that is being lowered.
    pub(super) fn strand(&self) -> Option<usize> {
        self.strands.current.as_ref().map(|it| it.number)
    }

    /// Whether a variable belongs to a strand around the current one.
    pub(super) fn is_foreign(&self, var: Var) -> bool {
        let current = self.strands.current.as_ref();
        current.is_some_and(|it| self.builder.is_before(var, it.mark))
    }

    /// Whether a closure is the key of an open scope.
    pub(super) fn is_scope(&self, closure: Scalar) -> bool {
        self.strands.scopes.iter().any(|scope| scope.key == closure)
    }

    /// Runs `work`, which lowers a loop.
    pub(super) fn looping<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.strands.loops += 1;
        let result = work(self);
        self.strands.loops -= 1;
        result
    }

    /// Lowers a primitive of the library's `mod strand`.
    pub(super) fn strand_primitive(&mut self, name: &str, scalars: &[Scalar]) -> Flow<Value> {
        let constant = |at: usize| match scalars.get(at) {
            Some(Scalar::Word(operand)) => operand.as_constant(),
            _ => None,
        };
        let number = constant(0).map(|number| number as u32);
        let measure = match (name, scalars, number) {
            ("open", &[key, body], _) => return self.open_scope(key, body),
            ("call", &[work, ref scope @ ..], _) => {
                return self.scope(|this| {
                    let work = this.closure_index(work)?;
                    let captures = this.capture(work, None)?;
                    let work = this.settle_in(captures)?;
                    this.invoke(work, vec![scope.to_vec()], false)
                });
            }
            ("pool", &[key, _], _) if let Some(bytes) = constant(1) => {
                return self.pool(key, bytes);
            }
            ("each_pool", &[key, work], _) => {
                let (scope, onward) = (self.scope_of(key)?, self.builder.block());
                self.strands.scopes[scope]
                    .gaps
                    .push((self.builder.current(), work, onward));
                self.builder.switch_to(onward);
                return Ok(Vec::new());
            }
            ("start", &[_, Scalar::Word(frame), _, work, end], Some(number)) => {
                let is_stoppable = constant(2) == Some(1) || self.can_be_stopped();
                return self.spawn(number as usize, frame, is_stoppable, [work, end]);
            }
            ("may_poll", [], _) => return Ok(vec![word(u64::from(self.may_poll()))]),
            ("stop", &[Scalar::Word(frame)], _) => {
                self.builder.on_strand(StrandOp::Stop, vec![frame]);
                return Ok(Vec::new());
            }
            ("count_from_here", _, Some(number)) => {
                self.builder.on_strand(StrandOp::Open(number), Vec::new());
                return Ok(Vec::new());
            }
            ("frames", _, Some(number)) => StrandOp::Frames(number),
            ("frame_bytes", _, Some(number)) => StrandOp::FrameBytes(number),
            ("pool_bytes", _, Some(number)) => StrandOp::PoolBytes(number),
            _ => return self.refuse(format!("the library has no primitive `strand::{name}`")),
        };
        Ok(vec![word(self.builder.measure(measure))])
    }

    /// Whether a loop may lie around this place, which other strands run beside.
    fn may_poll(&self) -> bool {
        let Strands {
            current,
            scopes,
            loops,
            is_in_helper,
            ..
        } = &self.strands;
        let start = current
            .as_ref()
            .map(|it| it.loops)
            .or(scopes.first().map(|it| it.loops));
        let is_in_loop = *is_in_helper || start.is_some_and(|start| *loops > start);
        self.known.has_strands && is_in_loop && !self.in_undo
    }

    fn forbid_in_undo(&mut self) -> Flow<()> {
        match self.in_undo {
            true => self
                .refuse("an undo block cannot start strands; do the work one thing after another"),
            false => Ok(()),
        }
    }

    fn open_scope(&mut self, key: Scalar, body: Scalar) -> Flow<Value> {
        self.forbid_in_undo()?;
        self.learned.has_strands = true;
        self.strands.scopes.push(Scope {
            key,
            strand: self.strand(),
            loops: self.strands.loops,
            pools: Vec::new(),
            gaps: Vec::new(),
        });
        let value = self.invoke(body, Vec::new(), false);
        let (scope, resume) = (
            self.strands.scopes.pop().ok_or(Diverged)?,
            self.builder.current(),
        );
        for (gap, work, onward) in scope.gaps {
            self.builder.switch_to(gap);
            for pool in &scope.pools {
                self.invoke(work, vec![pool.clone()], false)?;
            }
            self.builder.jump(onward);
        }
        self.builder.switch_to(resume);
        value
    }

    fn scope_of(&mut self, key: Scalar) -> Flow<usize> {
        let scopes = &self.strands.scopes;
        match scopes.iter().rposition(|scope| scope.key == key) {
            Some(index) if scopes[index].strand == self.strand() => Ok(index),
            Some(_) => self.refuse("in cosy!, a strand cannot spawn on the scope of another; open a `thread::scope` inside it"),
            None => self.refuse("this scope has ended"),
        }
    }

    /// Gives the fields of the library's `Pool`.
    fn pool(&mut self, key: Scalar, bytes: u64) -> Flow<Value> {
        self.forbid_in_undo()?;
        let scope = self.scope_of(key)?;
        let is_single = self.strands.scopes[scope].loops == self.strands.loops;
        let (number, cells, first) = self.builder.strand(self.strand(), bytes, !is_single);
        let pool = vec![
            word(number as u64),
            word(cells),
            word(first),
            word(u64::from(is_single)),
        ];
        self.strands.scopes[scope].pools.push(pool.clone());
        Ok(pool)
    }

    fn spawn(
        &mut self,
        number: usize,
        frame: Operand,
        is_stoppable: bool,
        [work, end]: [Scalar; 2],
    ) -> Flow<Value> {
        let (work, span) = (self.closure_index(work)?, self.span);
        let captures = self.capture(work, Some((number, frame)))?;
        let (start, mark) = self.builder.spawn(number, frame);
        let (resume, last) = (self.builder.current(), self.builder.block());
        let current = Current {
            number,
            mark,
            loops: self.strands.loops,
            end: is_stoppable.then_some(last),
            pads: Vec::new(),
        };
        let outer = self.strands.current.replace(current);
        let was_firm = std::mem::take(&mut self.strands.is_firm);
        let (cleanups, helper) = (
            std::mem::take(&mut self.cleanups),
            self.memory.helper.take(),
        );
        self.builder.switch_to(start);
        let ran = self.scope(|this| {
            let value = this.scope(|this| {
                let work = this.settle_in(captures)?;
                this.invoke(work, Vec::new(), false)
            })?;
            this.invoke(
                end,
                vec![vec![word(this.builder.head(number))], value],
                false,
            )
        });
        if ran.is_ok() {
            self.builder.jump(last);
        }
        self.builder.switch_to(last);
        self.builder.ret(&[]);
        self.builder.switch_to(resume);
        (self.strands.current, self.strands.is_firm) = (outer, was_firm);
        (self.cleanups, self.memory.helper, self.span) = (cleanups, helper, span);
        self.spend().map(|()| Vec::new())
    }
}
