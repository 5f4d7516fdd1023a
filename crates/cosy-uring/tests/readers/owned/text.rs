//! RESP, JSON tokens and CSV.

#[cosy::shared]
mod readers {
    use crate::owned::input::{Fault, Input, Parsed};

    #[derive(Debug, PartialEq)]
    pub enum Token {
        Mark(char, String),
        Integer(i64),
        Text(String),
        Bytes(Option<Vec<u8>>),
    }

    pub fn resp(bytes: &[u8]) -> Parsed<Vec<Token>> {
        let (mut input, mut tokens) = (Input(bytes), Vec::new());
        while let Ok(&[kind]) = input.take(1) {
            let line = input.until(b'\n')?.trim_end().to_string();
            tokens.push(match kind {
                b':' => Token::Integer(line.parse()?),
                b'+' => Token::Text(line),
                b'$' if line == "-1" => Token::Bytes(None),
                b'$' => {
                    let data = input.take(line.parse()?)?.to_vec();
                    input.take(2)?;
                    Token::Bytes(Some(data))
                }
                other => Token::Mark(other.into(), line),
            });
        }
        Ok(tokens)
    }

    pub fn json(bytes: &[u8]) -> Parsed<Vec<Token>> {
        let text = String::from_utf8(bytes.to_vec())
            .map_err(|_| Fault::Invalid("not UTF-8".to_string()))?;
        let (mut chars, mut tokens) = (text.chars().peekable(), Vec::new());
        while let Some(first) = chars.next() {
            let mut word = String::new();
            match first {
                '"' => loop {
                    match chars.next().ok_or(Fault::Truncated)? {
                        '"' => break tokens.push(Token::Text(word)),
                        '\\' => word.extend(chars.next()),
                        other => word.push(other),
                    }
                },
                _ if first.is_whitespace() => {}
                '{' | '}' | '[' | ']' | ':' | ',' => tokens.push(Token::Mark(first, word)),
                _ => {
                    word.push(first);
                    word.extend(std::iter::from_fn(|| {
                        chars.next_if(|it| !",]} \n".contains(*it))
                    }));
                    tokens.push(
                        word.parse()
                            .map_or_else(|_| Token::Mark('w', word.clone()), Token::Integer),
                    );
                }
            }
        }
        Ok(tokens)
    }

    pub fn csv(bytes: &[u8]) -> Parsed<Vec<Vec<String>>> {
        let (mut rows, mut row, mut field) = (Vec::new(), Vec::new(), String::new());
        let (mut quoted, mut last) = (false, '\n');
        for letter in String::from_utf8_lossy(bytes).chars() {
            match letter {
                '"' if !quoted && last == '"' => {
                    field.push('"');
                    quoted = true;
                }
                '"' => quoted = !quoted,
                ',' | '\n' if !quoted => {
                    row.push(std::mem::take(&mut field));
                    if letter == '\n' {
                        rows.push(std::mem::take(&mut row));
                    }
                }
                '\r' if !quoted => {}
                _ => field.push(letter),
            }
            last = letter;
        }
        if quoted {
            return Err(Fault::Invalid(format!(
                "row {} has an open quote",
                rows.len() + 1
            )));
        }
        row.push(field);
        rows.push(row);
        rows.retain(|row| row.iter().any(|field| !field.is_empty()));
        Ok(rows)
    }
}

super::owned_tests!(resp: readers::Token, json: readers::Token, csv: Vec<String>);
