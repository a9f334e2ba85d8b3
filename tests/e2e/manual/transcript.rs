//! The commands in a block, and whether one prints what the block shows.

/// A command with its continuation lines, and the lines below it.
pub struct Exchange<'a> {
    pub command: String,
    pub shown: Vec<&'a str>,
}

/// In a script the prompt is empty, and every line is a command.
pub fn exchanges<'a>(text: &'a str, prompt: &str) -> Vec<Exchange<'a>> {
    let mut exchanges: Vec<Exchange> = Vec::new();
    for line in text.lines() {
        match (exchanges.last_mut(), line.strip_prefix(prompt)) {
            (Some(last), _) if last.command.ends_with(['\\', '|']) => {
                last.command.extend(["\n", line])
            }
            (_, Some(command)) => {
                exchanges.push(Exchange { command: command.to_owned(), shown: Vec::new() })
            }
            (last, None) => last.expect("a transcript starts with a command").shown.push(line),
        }
    }
    exchanges
}

impl Exchange<'_> {
    /// What follows each `jubic` that is a command, up to the shell's next operator.
    pub fn jubic_arguments(&self) -> Vec<String> {
        let line = self.command.replace("\\\n", " ").replace(" 2>", " >");
        let parts = line.split(" #").next().unwrap_or_default().split(['|', '&', ';']);
        let arguments = parts.filter(|part| !part.starts_with('#')).filter_map(|part| {
            let words: Vec<&str> = part.split(['<', '>']).next()?.split_whitespace().collect();
            let program = match words[..] {
                ["cargo", "run", ..] => words.iter().position(|&word| word == "--"),
                ["cargo" | "git" | "cd" | "cp" | "install", ..] => None,
                _ => words.iter().position(|word| word.rsplit('/').next() == Some("jubic")),
            };
            Some(words[program? + 1..].join(" "))
        });
        arguments.collect()
    }

    pub fn shows(&self, output: &str) -> bool {
        let lines = output.lines().filter(|line| !line.starts_with("compiled in "));
        let lines: Vec<&str> = lines.map(str::trim_end).collect();
        let blanks = lines.iter().rev().take_while(|line| line.is_empty()).count();
        fits(&self.shown, &lines[..lines.len() - blanks], &|shown| *shown == "…", &line_fits)
    }
}

fn line_fits(shown: &&str, line: &&str) -> bool {
    let [shown, line]: [Vec<char>; 2] = [shown, line].map(|text| text.chars().collect());
    fits(&shown, &line, &|c| *c == '…', &char::eq)
}

/// A gap in the pattern stands for any number of items.
fn fits<T>(
    pattern: &[T],
    items: &[T],
    is_gap: &dyn Fn(&T) -> bool,
    is_like: &dyn Fn(&T, &T) -> bool,
) -> bool {
    let Some((first, rest)) = pattern.split_first() else { return items.is_empty() };
    let goes_on_at = |start: usize| fits(rest, &items[start..], is_gap, is_like);
    match is_gap(first) {
        true => (0..=items.len()).any(goes_on_at),
        false => items.first().is_some_and(|item| is_like(first, item)) && goes_on_at(1),
    }
}

#[test]
fn only_an_ellipsis_lets_the_output_differ() {
    let exchange = &exchanges("$ jubic run a.jubi\nx = 1…\n…\nend", "$ ")[0];
    let outputs =
        ["x = 1\nend\n", "x = 1.5\na\nb\nend\n", "x = 2\nend\n", "x = 1\nend\nmore\n", ""];
    assert_eq!(outputs.map(|output| exchange.shows(output)), [true, true, false, false, false]);
}

#[test]
fn jubic_is_found_among_other_commands() {
    let script = "mpirun -n 2 jubic run a.jubi \\\n  -O0 > log  # twice\necho q |\n  jubic debug b.asm\ncd jubic";
    let found: Vec<_> = exchanges(script, "").iter().flat_map(Exchange::jubic_arguments).collect();
    assert_eq!(found, ["run a.jubi -O0", "debug b.asm"]);
}
