//! The builder, the source map, the packed form and the disassembler.

use crate::*;
use cosy_isa::{AluOp, Cond, Instruction, Path, Program, Span, Step, Type};

fn sample() -> Program {
    let mut b = Builder::new("sample");
    b.set_file("a.rs");
    let (buffer, name, done) = (b.reserve(100, 1), b.data(b"in\n"), b.label());
    b.locate(3, 9, "File::open");
    b.step(R1, Step::open(Path::new(name), 0));
    b.locate(4, 5, "");
    let top = b.here();
    b.try_step(R2, Step::read_at(R1, buffer, R3 + -8), done);
    b.alu(AluOp::Add, Type::U32, R3, R3, R2);
    b.branch(Cond::Ne, Type::U64, R2, 0, top);
    b.bind(done);
    b.exit(3);
    b.finish().unwrap()
}

fn mistake(body: impl FnOnce(&mut Builder)) -> String {
    let mut b = Builder::new("test");
    b.locate(7, 1, "");
    body(&mut b);
    b.finish().unwrap_err().to_string()
}

#[test]
fn a_listing_shows_source_lines_and_data() {
    let listing = r#"program sample (9 SQEs, 100 bytes of memory)
    0  r1 = openat [0x100000000; 3], 0x0, 438                   ; a.rs:3:9 File::open
    2  r2 = read r1, [0; 100] at r3-8 else goto 7               ; a.rs:4:5
    5  r3 = add.u32 r3, r2 else trap
    6  if.u64 r2 != 0 goto 2
    7  exit 3
  0x100000000  "in\n"
"#;
    assert_eq!(sample().to_string(), listing);
}

#[test]
fn only_whole_packed_programs_are_read() {
    let bytes = sample().to_bytes();
    assert_eq!(Program::from_bytes(&bytes), Ok(sample()));
    assert!((0..bytes.len()).all(|len| Program::from_bytes(&bytes[..len]).is_err()));
    assert!(Program::from_bytes(&[&bytes[..], &[0]].concat()).is_err());
}

#[test]
fn instructions_remember_the_line_that_added_them() {
    let mut b = Builder::new("test");
    let (line, ()) = (line!(), b.step(R1, Step::Getpid));
    let program = b.finish().unwrap();
    let at = program.location(1).unwrap();
    assert_eq!(
        (program.file(), at.line, at.operation),
        (file!(), line, "getpid")
    );
    assert_eq!(program.location(2), None);
}

#[test]
fn data_is_interned_and_memory_aligned() {
    let mut b = Builder::new("test");
    let long = [7; 100];
    assert_eq!(
        [b.data(&long), b.data(b"x"), b.data(&long)].map(|span| span.addr.imm as u32),
        [0, 100, 0]
    );
    assert_eq!(
        [b.reserve(1, 1), b.reserve(5, 512)],
        [Span::new(0, 1), Span::new(512, 5)]
    );
    let program = b.finish().unwrap();
    assert_eq!((program.memory_bytes(), program.memory_align()), (517, 512));
    assert_eq!(
        verify(program.sqes()).unwrap().data(),
        [&long[..], b"x"].concat()
    );
}

#[test]
fn a_label_can_be_an_immediate() {
    let program = build(|b| {
        let blamed = b.label();
        b.push_with_index(
            Instruction::Fail {
                errno: 1.into(),
                detail: R1 + (1 << 32),
            },
            blamed,
            32,
        );
        b.exit(0);
        b.bind(blamed);
    });
    let failure = drive(&mut Machine::new(&[9], 0), &program, &mut [], |_| Ok(0)).unwrap_err();
    assert_eq!(failure.detail, 3 << 32 | 9);
}

#[test]
fn mistakes_are_named_with_their_line() {
    let unbound = mistake(|b| {
        let label = b.label();
        b.jump(label);
    });
    assert_eq!(unbound, "line 7: the label is never bound");
    let twice = mistake(|b| {
        let label = b.here();
        b.bind(label);
    });
    assert_eq!(twice, "line 7: the label is bound twice");
    assert_eq!(
        mistake(|b| b.exit(17)),
        "line 7: EXIT does not support 17 in `op`"
    );
    assert_eq!(
        mistake(|b| _ = b.reserve(1, 3)),
        "line 7: an alignment is a power of two up to 4096, not 3"
    );
    assert_eq!(
        mistake(|b| _ = b.reserve(u32::MAX, 1)),
        "line 7: a program has at most 1073741824 bytes of memory"
    );
    assert_eq!(
        mistake(|b| b.step(R0, Step::read(0, Span::new(0, R1 + -1)))),
        "line 7: the immediate of r1-1 does not fit `len` of read; put the value in a register"
    );
}
