//! The parts of a URI, by RFC 3986.

#[cosy::shared]
pub mod syntax {
    use cosy::prelude::BytesExt;

    /// The authority of an absolute `http` URI, and what follows it.
    pub fn split_http_uri(uri: &[u8]) -> Option<(&[u8], &[u8])> {
        let (scheme, rest) = uri.split_at_checked("http://".len())?;
        let end = rest.iter().position(|byte| matches!(byte, b'/' | b'?'));
        let parts = rest.split_at(end.unwrap_or(rest.len()));
        scheme.eq_ignore_ascii_case(b"http://").then_some(parts)
    }

    /// Whether `text` is a host and maybe a port. The host may be empty.
    #[inline(never)]
    pub fn is_authority(text: &[u8]) -> bool {
        let host = match text.iter().rposition(|byte| !byte.is_ascii_digit()) {
            Some(colon) if text[colon] == b':' => &text[..colon],
            _ => text,
        };
        let is_in_name = |it: &u8| it.is_ascii_alphanumeric() || b"-._~%!$&'()*+,;=".contains(it);
        match host {
            [b'[', address @ .., b']'] => is_ipv6(address),
            name => name.iter().all(is_in_name) && has_valid_escapes(name),
        }
    }

    pub fn has_valid_escapes(mut text: &[u8]) -> bool {
        while let Some(percent) = text.find_byte(b'%') {
            text = match &text[percent + 1..] {
                [a, b, rest @ ..] if a.is_ascii_hexdigit() && b.is_ascii_hexdigit() => rest,
                _ => return false,
            };
        }
        true
    }

    /// Eight groups, or fewer and one `::`. The last two may be written as an IPv4 address.
    fn is_ipv6(address: &[u8]) -> bool {
        let tail = address.iter().rposition(|&byte| byte == b':').unwrap_or(0) + 1;
        let (address, wanted) = match address.get(tail..).is_some_and(is_ipv4) {
            true if address[..tail].ends_with(b"::") => (&address[..tail], 6),
            true => (&address[..tail - 1], 6),
            false => (address, 8),
        };
        let Some(gap) = address.find(b"::") else {
            return count_groups(address) == Some(wanted);
        };
        let counts = count_groups(&address[..gap]).zip(count_groups(&address[gap + 2..]));
        counts.is_some_and(|(before, after)| before + after < wanted)
    }

    fn count_groups(text: &[u8]) -> Option<usize> {
        let mut count = 0;
        for group in text.split(|&byte| byte == b':') {
            if !(1..=4).contains(&group.len()) || !group.iter().all(u8::is_ascii_hexdigit) {
                return text.is_empty().then_some(0);
            }
            count += 1;
        }
        Some(count)
    }

    fn is_ipv4(address: &[u8]) -> bool {
        let is_octet = |text: &[u8]| {
            matches!(text, b"0" | [b'1'..=b'9', ..]) && text.parse_decimal::<u8>().is_some()
        };
        let octets = || address.split(|&byte| byte == b'.');
        octets().count() == 4 && octets().all(is_octet)
    }
}
