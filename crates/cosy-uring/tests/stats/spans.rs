//! The spans and events of the feature `tracing`.

use std::fmt::{Debug, Write};
use std::sync::{Arc, Mutex};

use cosy::{Engine, Execution, Ring, Stats, cosy};
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

use crate::kit::pages;
use crate::support::{in_own_process, runners};

const SAVE: u32 = line!();
cosy! {
    fn save(file: &File) -> Result<u8> {
        let mut page = [0u8; 4096];
        file.read_exact_at(&mut page, 0)?;
        let first = page[0];
        file.sync_data()?;
        Ok(first)
    }
}

/// Keeps a line of text for each call that it gets.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    fn add(&self, head: &str, fields: impl FnOnce(&mut dyn tracing::field::Visit)) {
        let mut line = head.to_owned();
        fields(&mut |field: &Field, value: &dyn Debug| write!(line, " {field}={value:?}").unwrap());
        self.0.lock().unwrap().push(line);
    }
}

impl Subscriber for Log {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target() == "cosy"
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        assert!(span.is_contextual());
        self.add(span.metadata().name(), |visit| span.record(visit));
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, values: &Record<'_>) {
        self.add("record", |visit| values.record(visit));
    }

    fn event(&self, event: &Event<'_>) {
        assert_eq!(event.parent(), Some(&Id::from_u64(1)));
        self.add(event.metadata().name(), |visit| event.record(visit));
    }

    fn try_close(&self, _: Id) -> bool {
        self.add("close", |_| {});
        true
    }

    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[test]
fn a_run_is_a_span_with_an_event_for_each_line() {
    in_own_process(|| {
        let (file, log) = (pages(1), Log::default());
        tracing::subscriber::set_global_default(log.clone()).unwrap();
        for runner in runners() {
            assert_eq!(runner.run(save(&file)).unwrap(), 7);
            let execution = match runner.engine() {
                Engine::Kernel => Ring::new()
                    .unwrap()
                    .execution(save(&file).program())
                    .unwrap(),
                _ => Execution::CompiledByRustc,
            };
            let (views, hand_offs) = (runner.lends(), runner.hands_off());
            let reads = format!("copies={} late_copies=0 views={views} waits=0", 1 - views);
            let at = |line| format!("location={}:{}:", file!(), SAVE + line);
            let lines = std::mem::take(&mut *log.0.lock().unwrap());
            let [open, record, read, sync, close] = &lines[..] else {
                panic!("{lines:#?}");
            };
            assert_eq!([open, close], [r#"run program="save""#, "close"]);
            let run = format!("record execution={execution} failed=false waited_for_memory=false");
            assert_eq!(
                *record,
                format!("{run} steps=2 {reads} hand_offs={hand_offs}")
            );
            assert!(read.contains(&at(4)), "{read}");
            assert!(
                read.ends_with(&format!("steps=1 {reads} hand_offs=0")),
                "{read}"
            );
            assert!(sync.contains(&at(6)), "{sync}");
            assert!(
                sync.ends_with(&format!("waits=0 hand_offs={hand_offs}")),
                "{sync}"
            );
            assert_eq!(runner.stats(), Stats::default());
        }
    });
}
