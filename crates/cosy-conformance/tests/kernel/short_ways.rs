//! The edges of common cases: constant addresses, direct reads and plain opens.

use crate::*;
use cosy_isa::{Endian, Intrinsic, view_address};
use std::os::unix::fs::OpenOptionsExt;

const EDGES: [u64; 9] = [
    0,
    1,
    0xff,
    (1 << 31) - 1,
    1 << 31,
    (1 << 32) - 1,
    1 << 32,
    u64::MAX - 1,
    u64::MAX,
];

type Holds = fn(&u64, &u64) -> bool;

const CONDITIONS: [(Cond, Holds); 6] = [
    (Cond::Eq, u64::eq),
    (Cond::Ne, u64::ne),
    (Cond::Lt, u64::lt),
    (Cond::Le, u64::le),
    (Cond::Gt, u64::gt),
    (Cond::Ge, u64::ge),
];

#[test]
fn a_load_and_the_branch_behind_it_compare_as_rust_does() {
    let mut rig = Rig::new(Mode::Plain, 1);
    rig.window.write(0, &EDGES.map(u64::to_le_bytes).concat());
    for ty in [Type::U8, Type::U16, Type::U32, Type::U64] {
        for ((cond, holds), limit) in CONDITIONS.iter().flat_map(|c| EDGES.map(|edge| (c, edge))) {
            // Bit `index` of r2 is set where the branch is not taken.
            let program = build(|b| {
                for index in 0..EDGES.len() {
                    let taken = b.label();
                    b.load(ty, R1, 8 * index);
                    b.branch(*cond, Type::U64, R1, limit, taken);
                    b.mov(R2, R2 + (1 << index));
                    b.bind(taken);
                }
                b.exit(2);
            });
            let values = EDGES.map(|edge| edge & u64::MAX >> (64 - 8 * ty.bytes()));
            let bit = |bits, value| bits << 1 | u64::from(!holds(value, &limit));
            let expected = [values[EDGES.len() - 1], values.iter().rfold(0, bit)];
            let found = rig.run(&Run::new(0), &program).values();
            assert_eq!(found, expected, "{ty:?} {cond:?} {limit}");
        }
    }
}

#[test]
fn keys_at_a_constant_address_are_searched_up_to_the_end_of_their_region() {
    let mut rig = Rig::new(Mode::Plain, 1);
    let entries = EDGES.map(|edge| [edge.to_le_bytes(), [0x55; 8]]);
    rig.window.write(0, entries.as_flattened().as_flattened());
    for inclusive in [false, true] {
        let program = build(|b| {
            let range = Span::new(0, 16 * EDGES.len() - 8);
            b.push(Instruction::View { view: 0, range });
            b.intrinsic(Intrinsic::Search {
                dst: R1,
                ty: Type::U64,
                endian: Endian::Little,
                inclusive,
                keys: view_address(0).into(),
                count: R1.into(),
                stride: 16.into(),
                key: R2.into(),
            });
            b.exit(1);
        });
        let mut search = |count, key| rig.run(&Run::new(0).value(count).value(key), &program);
        for (count, key) in (0..=EDGES.len()).flat_map(|count| EDGES.map(|key| (count, key))) {
            let is_before = |&edge: &u64| edge < key || (inclusive && edge == key);
            let expected = EDGES[..count].partition_point(is_before) as u64;
            assert_eq!(search(count as u64, key).values(), [expected]);
        }
        for count in [EDGES.len() as u64 + 1, 1 << 16 | 1, 1 << 60 | 1] {
            assert_eq!(search(count, 0).failure(), (1, Reason::BadAddress, EFAULT));
        }
    }
}

#[test]
fn a_direct_read_ends_as_pread_does() {
    const BLOCK: usize = 4096;
    let named = tempfile::NamedTempFile::new_in("/tmp").unwrap();
    // A block, a hole, and a block and a bit.
    for (offset, len) in [(0, BLOCK), (2 * BLOCK as u64, BLOCK + 100)] {
        named.as_file().write_all_at(&pattern(len), offset).unwrap();
    }
    named.as_file().sync_all().unwrap();
    let bytes = std::fs::read(&named).unwrap();
    let mut options = File::options();
    let file = options.read(true).custom_flags(libc::O_DIRECT).open(&named);
    let file = file.unwrap();
    let program = build(|b| {
        b.step(R1, Step::read_at(0, Span::new(BLOCK, R2), R1));
        b.exit(1);
    });
    for mut rig in Rig::all() {
        let run = |offset, len| {
            Run::new(0)
                .value(offset as u64)
                .value(len as u64)
                .file(&file)
        };
        for offset in (0..6).map(|block| block * BLOCK) {
            for len in [0, BLOCK, 2 * BLOCK] {
                let rest = bytes.get(offset..).unwrap_or_default();
                let expected = &rest[..len.min(rest.len())];
                rig.window.write(BLOCK, &[0xaa; 2 * BLOCK]);
                let [count] = rig.run(&run(offset, len), &program).values();
                assert_eq!(rig.window.read(BLOCK, count as usize), expected);
            }
        }
        // btrfs serves a misaligned read from the page cache.
        let refuses = FileSystem::of_tmp() != FileSystem::Btrfs;
        for (offset, len) in [(1, BLOCK), (0, 1)] {
            let outcome = rig.run(&run(offset, len), &program);
            if refuses {
                assert_eq!(outcome.unwrap_err().errno, EINVAL, "{len} at {offset}");
            } else {
                assert_eq!(outcome.values(), [len as u64]);
                assert_eq!(rig.window.read(BLOCK, len), bytes[offset..][..len]);
            }
        }
        let failure = rig.run(&run(0, 1 << 20), &program).unwrap_err();
        assert_eq!(failure.errno, EFAULT);
    }
}

#[test]
fn each_way_to_resolve_a_path_is_kept_to() {
    use rustix::fs::{Mode as Permissions, OFlags, ResolveFlags, openat2};
    let (mut rig, dir) = (Rig::new(Mode::Plain, 1), File::open("/proc/self").unwrap());
    let (beneath, no_magic) = (ResolveFlags::BENEATH, ResolveFlags::NO_MAGICLINKS);
    for resolve in [ResolveFlags::empty(), beneath, no_magic, beneath | no_magic] {
        for name in ["stat", "exe", "../uptime"] {
            let expected = openat2(&dir, name, OFlags::RDONLY, Permissions::empty(), resolve);
            let program = build(|b| {
                let path = Path::at(0, b.data(name.as_bytes()));
                let how = b.data(&[0, 0, resolve.bits()].map(u64::to_le_bytes).concat());
                let (how, slot) = (how.addr, None);
                b.step(R0, Step::Open2 { path, how, slot });
            });
            let found = rig.run(&Run::new(0).file(&dir), &program);
            assert_eq!(
                found.err().map(|failure| failure.errno),
                expected.err().map(|errno| errno.raw_os_error()),
                "{name} with {resolve:?}"
            );
        }
    }
}
