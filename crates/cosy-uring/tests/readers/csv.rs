//! A table of payments in CSV.

#[cosy::shared]
pub mod reader {
    use std::fmt;
    use std::io::{self, Write};
    use std::str::FromStr;

    #[derive(Debug, PartialEq, Eq)]
    pub enum Problem {
        Encoding,
        Quote,
        Column(&'static str),
        Width(usize),
        Amount,
        Date,
        Output,
    }

    #[derive(Debug, PartialEq, Eq)]
    pub struct Error {
        line: usize,
        problem: Problem,
    }

    impl fmt::Display for Error {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            write!(f, "line {}: {:?}", self.line, self.problem)
        }
    }

    impl From<io::Error> for Error {
        fn from(_: io::Error) -> Self {
            Error {
                line: 0,
                problem: Problem::Output,
            }
        }
    }

    #[derive(Clone)]
    pub struct Fields<'a>(Option<&'a str>);

    impl<'a> Iterator for Fields<'a> {
        type Item = Result<&'a str, Problem>;

        fn next(&mut self) -> Option<Self::Item> {
            let line = self.0.take()?;
            let Some(quoted) = line.strip_prefix('"') else {
                let (field, rest) = line.split_once([',', ';']).unzip();
                self.0 = rest;
                return Some(Ok(field.unwrap_or(line).trim()));
            };
            let mut quotes = quoted.match_indices('"').map(|(at, _)| at);
            while let Some(at) = quotes.next() {
                match quoted[at + 1..].chars().next() {
                    Some('"') => drop(quotes.next()),
                    Some(',' | ';') | None => {
                        self.0 = quoted.get(at + 2..);
                        return Some(Ok(&quoted[..at]));
                    }
                    Some(_) => break,
                }
            }
            Some(Err(Problem::Quote))
        }
    }

    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
    pub struct Date {
        year: u16,
        month: u8,
        day: u8,
    }

    impl FromStr for Date {
        type Err = Problem;

        fn from_str(text: &str) -> Result<Self, Self::Err> {
            let mut parts = text.splitn(3, '-');
            let mut part = || parts.next().and_then(|part| part.parse::<u16>().ok());
            match (part(), part(), part()) {
                (Some(year), Some(month @ 1..=12), Some(day @ 1..=31)) => Ok(Date {
                    year,
                    month: month as _,
                    day: day as _,
                }),
                _ => Err(Problem::Date),
            }
        }
    }

    #[derive(Debug, Clone, Copy, Default)]
    pub struct Payment<'a> {
        payee: &'a str,
        date: Date,
        amount: f64,
    }

    fn payment<'a>(line: &'a str, columns: &[usize; 3]) -> Result<Payment<'a>, Problem> {
        let fields = Fields(Some(line));
        let field = |column: usize| {
            fields
                .clone()
                .nth(columns[column])
                .unwrap_or_else(|| Err(Problem::Width(fields.clone().count())))
        };
        Ok(Payment {
            payee: field(0)?,
            date: field(1)?.parse()?,
            amount: field(2)?
                .trim_start_matches(['$', '€'])
                .parse()
                .map_err(|_| Problem::Amount)?,
        })
    }

    pub fn list(input: &[u8], out: &mut impl Write) -> Result<(), Error> {
        let at = |line| move |problem| Error { line, problem };
        let text = std::str::from_utf8(input)
            .map_err(|_| Problem::Encoding)
            .map_err(at(0))?;
        let mut lines = (1..)
            .zip(text.lines())
            .filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
        let (_, header) = lines.next().unwrap_or_default();
        let mut columns = [0; 3];
        for (column, name) in columns.iter_mut().zip(["payee", "date", "amount"]) {
            let found = Fields(Some(header))
                .position(|field| field.is_ok_and(|field| field.eq_ignore_ascii_case(name)));
            *column = found.ok_or(Problem::Column(name)).map_err(at(1))?;
        }

        let mut payments = [Payment::default(); 16];
        let mut count = 0;
        for (slot, (number, line)) in payments.iter_mut().zip(lines) {
            *slot = payment(line, &columns).map_err(at(number))?;
            count += 1;
        }
        let payments = &mut payments[..count];
        payments.sort_by(|a, b| {
            a.date
                .cmp(&b.date)
                .then_with(|| b.amount.total_cmp(&a.amount))
        });
        for Payment {
            payee,
            date,
            amount,
        } in payments.iter()
        {
            writeln!(
                out,
                "{}/{:0>2} {amount:>+9.2} {payee:.12}",
                date.year, date.month
            )?;
        }
        let total: f64 = payments.iter().map(|payment| payment.amount).sum();
        let largest = payments.iter().max_by(|a, b| a.amount.total_cmp(&b.amount));
        writeln!(
            out,
            "total {total}, most to {:?}",
            largest.map(|payment| payment.payee)
        )?;
        Ok(())
    }
}

pub(crate) const SAMPLE: &[u8] =
    "Date,Payee,Amount\r\n2024-03-01,\"Smith, \"\"Jo\"\"\",$12.345\n# refund\n\n\
    2023-12-24; Café Zoë ;€-0.1\n2024-03-01,The Longest Name,1e3"
        .as_bytes();

const LISTING: &str = r#"2023/12     -0.10 Café Zoë
2024/03  +1000.00 The Longest 
2024/03    +12.35 Smith, ""Jo"
total 1012.245, most to Some("The Longest Name")
"#;

reader_tests!(bytes: [u8]);
