//! Iterators, `Option` and `Result`.

twins! {
    use std::iter;
    use crate::text::Text;

    pub fn adapters(bytes: &[u8]) -> Result<Text> {
        let (mut text, items) = (Text::new(), || bytes.iter().copied());
        text.list(bytes.chunks(2).flatten());
        text.list(items().flat_map(|n| 0..n % 4));
        text.list(items().map(|n| n.checked_sub(3)).flatten());
        text.list(items().map_while(|n| n.checked_sub(1)));
        text.list(items().scan(0, |sum, n| { *sum += n; (*sum < 20).then_some(*sum) }));
        text.list(items().filter(|n| n % 2 == 0).rev());
        text.list(bytes.iter().cloned().fuse().chain(iter::once(1)).chain(iter::empty()).chain(Some(2)));
        text.list(iter::successors(bytes.first().copied(), |n| n.checked_mul(3).filter(|&n| n > 0)));
        text.list(iter::zip(bytes, iter::repeat('x')));
        text.list(items().skip(2).rev().chain(items().take(3).rev()).chain((0..bytes.len() as u8).step_by(3).rev()));
        text.list(items().zip(&bytes[bytes.len() / 2..]).enumerate().rev());
        let mut count = 0;
        text.list(iter::repeat_with(move || { count += 2; count }).take(3).inspect(|n| assert!(*n > count)));
        let mut peekable = items().peekable();
        while let Some(first) = peekable.next() {
            let same = iter::from_fn(|| peekable.next_if_eq(&first)).count();
            text.note((first, same, peekable.peek()));
        }
        Ok(text)
    }

    pub fn consumers(bytes: &[u8]) -> Result<Text> {
        let (mut text, items) = (Text::new(), || bytes.iter().copied());
        text.note([items().rfind(|n| n % 3 == 0), items().reduce(|a, b| a ^ b), items().try_fold(200u8, u8::checked_add)]);
        text.note([items().min_by(|a, b| (a % 3).cmp(&(b % 3))), items().max_by(|a, b| (a % 3).cmp(&(b % 3)))]);
        text.note((items().rposition(|n| n > 5), items().rfold(0u64, |all, n| all * 10 + n as u64)));
        text.note([items().is_sorted(), items().eq(items().rev()), items().ne(items().skip(1))]);
        text.note(items().try_for_each(|n| if n < 8 { Ok(()) } else { Err(n) }));
        text.note((items().map(|n| n.checked_sub(1)).sum::<Option<u8>>(), items().map(|n| n.checked_sub(1).ok_or('z')).sum::<Result<u8, _>>()));
        text.note([items().map(f64::from).sum::<f64>().to_bits(), items().map(f64::from).product::<f64>().to_bits()]);
        text.note((items().map(u128::from).product::<u128>(), items().map(|n| Duration::from_secs(n.into())).sum::<Duration>().as_secs()));
        Ok(text)
    }

    pub fn owners(line: &str) -> Result<Text> {
        let (mut text, words) = (Text::new(), || line.split(' ').map(String::from));
        let mut peekable = words().peekable();
        text.note((peekable.next_if(|word| word.len() > 1), peekable.peek()));
        text.list(peekable.flat_map(|word| vec![word.clone(), word]).filter_map(|word| (word != "a").then_some(word)));
        text.note((words().reduce(|a, b| a + &b), words().min(), words().max_by(|a, b| a.len().cmp(&b.len()))));
        let mut sorted: Vec<String> = words().collect();
        sorted.sort_unstable();
        text.note((sorted.binary_search(&"b".to_owned()).is_ok(), line.find(&sorted[0]), sorted));
        text.note(format!("{:>9}{}", line.to_owned(), 0.5.to_string()));
        Ok(text)
    }

    pub fn options(mut a: Option<u8>, b: Option<u8>) -> Result<Text> {
        let (mut text, result) = (Text::new(), a.ok_or('e'));
        text.note([a.and(b), a.xor(b), a.iter().chain(&b).last().copied(), a.zip(b).unzip().1]);
        text.note([result.or(b.ok_or('f')), Ok(result).flatten(), result.as_ref().copied().map_err(|e| *e)]);
        text.note((result.map(|_| b).transpose(), result.map_or_else(u32::from, u32::from), result.iter().count()));
        text.note((a.take_if(|n| *n > 1), *a.get_or_insert_with(|| 7)));
        Ok(text)
    }
}

#[test]
fn iterators_agree_with_rust() {
    for mut rng in crate::cases() {
        let bytes = Vec::from_iter((0..rng.u8(..9)).map(|_| rng.u8(..10)));
        succeed!(adapters(&bytes));
        succeed!(consumers(&bytes));
        let line = crate::mixture(&mut rng, &["a", "b", " "], 8);
        succeed!(owners(&line));
    }
}

#[test]
fn options_and_results_agree_with_rust() {
    let values = [None, Some(1), Some(2)];
    for (a, b) in values.into_iter().flat_map(|a| values.map(|b| (a, b))) {
        succeed!(options(a, b));
    }
}
