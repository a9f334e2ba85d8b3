use super::{Access, Generator, Type, Variable};

impl Generator {
    /// Up to `size` statements, whose variables stay in scope.
    pub(super) fn body(&mut self, size: usize) -> String {
        self.fuel = self.rng.usize(1..=size);
        let mut text = format!("        {}\n", self.declaration());
        while self.fuel > 0 {
            text += &format!("        {}\n", self.statement());
        }
        text
    }

    fn block(&mut self) -> String {
        let variables = self.scope.variables.len();
        let statements: Vec<String> = (0..self.rng.usize(1..3)).map(|_| self.statement()).collect();
        self.scope.variables.truncate(variables);
        format!("{{ {} }}", statements.join(" "))
    }

    fn block_with_jumps(&mut self, jumps: &[String]) -> String {
        self.scope.jumps.extend_from_slice(jumps);
        let block = self.block();
        self.scope.jumps.truncate(self.scope.jumps.len() - jumps.len());
        block
    }

    fn statement(&mut self) -> String {
        let choice = self.rng.u8(..if self.fuel == 0 { 7 } else { 18 });
        self.fuel = self.fuel.saturating_sub(1);
        let in_kernel = self.scope.returns.is_none();
        match choice {
            0..=2 if in_kernel => self.store(),
            3 if in_kernel => self.reduce(),
            7 => self.declaration(),
            8..11 => self.conditional(),
            11..14 if self.scope.loops < 2 => self.repetition(),
            14 => self.switch(),
            15..18 => format!("if ({}) {}", self.condition(2), self.jump()),
            _ => {
                let assignable: Vec<Variable> =
                    self.scope.variables.iter().filter(|it| it.assignable).cloned().collect();
                let variable = self.pick(&assignable);
                self.assignment(&variable.name, variable.ty)
            }
        }
    }

    fn declaration(&mut self) -> String {
        let (name, ty) = (self.fresh("v"), self.any_type());
        let text = format!("{} {name} = {};", ty.name(), self.value_of(ty, 2));
        self.scope.variables.push(Variable { name, ty, assignable: true });
        text
    }

    pub(super) fn store(&mut self) -> String {
        let array = self.array_where(|access| access == Access::Write);
        let element = self.element(&array, 1);
        self.assignment(&element, array.ty)
    }

    fn assignment(&mut self, target: &str, ty: Type) -> String {
        match (ty, self.rng.u8(..8)) {
            (Type::Boolean, 0..=2) => {
                format!("{target} {} {};", self.pick(&["&=", "|=", "^="]), self.condition(2))
            }
            (Type::Boolean, _) | (_, 4..) => format!("{target} = {};", self.value_of(ty, 3)),
            (_, 0) => format!("{target}{};", self.pick(&["++", "--"])),
            (_, 1) if !ty.is_float() => {
                format!(
                    "{target} {} {};",
                    self.pick(&["&=", "|=", "^=", "<<=", ">>=", ">>>="]),
                    self.integer(2).0
                )
            }
            _ => format!("{target} {} {};", self.pick(&["+=", "-=", "*="]), self.number(2).0),
        }
    }

    fn reduce(&mut self) -> String {
        let array = self.array_where(|access| matches!(access, Access::Reduce(_)));
        let (target, ty, reduce) = match array.access {
            Access::Reduce(reduce) if self.rng.bool() => {
                (self.element(&array, 0), array.ty, reduce)
            }
            _ => {
                let (total, reduce) = self.pick(&self.scope.totals.clone());
                (total.name, total.ty, reduce)
            }
        };
        match reduce {
            "Math.min" | "Math.max" if target.ends_with(']') => {
                // Both mentions must be the same element, and a variable is the plain way to say so.
                let (index, value) = (self.fresh("k"), self.value_of(ty, 2));
                let at = format!("{}[{index}]", array.name);
                let chosen = self.index(array.shared.unwrap_or(1), 1);
                format!(
                    "{{ int {index} = {chosen}; {at} = ({}) {reduce}({at}, {value}); }}",
                    ty.name()
                )
            }
            "Math.min" | "Math.max" => {
                format!("{target} = ({}) {reduce}({}, {target});", ty.name(), self.value_of(ty, 2))
            }
            _ if ty == Type::Boolean => format!("{target} {reduce} {};", self.condition(2)),
            _ => format!("{target} {reduce} {};", self.integer(2).0),
        }
    }

    fn conditional(&mut self) -> String {
        // Sometimes deeper than the chip's freeze stack.
        let depth = if self.rng.u8(..25) == 0 { self.rng.usize(7..12) } else { 1 };
        let mut text = self.block();
        for _ in 0..depth {
            let otherwise = if self.rng.usize(..=depth) == 0 {
                format!(" else {}", self.block())
            } else {
                String::new()
            };
            text = format!(
                "{{ if ({}) {text}{otherwise} }}",
                self.condition(if depth > 1 { 1 } else { 2 })
            );
        }
        text
    }

    fn repetition(&mut self) -> String {
        let (counter, label) = (self.fresh("s"), self.fresh("round"));
        let limit = if self.rng.bool() {
            self.rng.usize(..7).to_string()
        } else {
            format!("({} & 7)", self.value_of(Type::Int, 1))
        };
        let also = if self.rng.u8(..3) == 0 {
            format!(" && {}", self.condition(1))
        } else {
            String::new()
        };
        self.scope.variables.push(Variable {
            name: counter.clone(),
            ty: Type::Int,
            assignable: false,
        });
        self.scope.loops += 1;
        let body = self.block_with_jumps(&[
            "break;".to_owned(),
            format!("break {label};"),
            format!("continue {label};"),
        ]);
        self.scope.loops -= 1;
        self.scope.variables.pop();
        match self.rng.u8(..4) {
            0 => format!(
                "{{ int {counter} = {limit}; {label}: while ({counter}-- > 0{also}) {body} }}"
            ),
            1 => format!(
                "{{ int {counter} = 0; {label}: do {body} while (++{counter} < {limit}{also}); }}"
            ),
            _ => format!(
                "{label}: for (int {counter} = 0; {counter} < {limit}{also}; {counter}++) {body}"
            ),
        }
    }

    fn switch(&mut self) -> String {
        let mut labels = ["case 0:", "case 1: case 2:", "case -1:", "case 3:", "default:"];
        self.rng.shuffle(&mut labels);
        let selector = self.value_of(Type::Int, 1);
        let cases: Vec<String> = (labels[..self.rng.usize(1..4)].iter())
            .map(|label| {
                format!(
                    "{label} {} {}",
                    self.block_with_jumps(&["break;".to_owned()]),
                    self.pick(&["break;", "break;", ""])
                )
            })
            .collect();
        format!("switch ({selector} % 4) {{ {} }}", cases.join(" "))
    }

    fn jump(&mut self) -> String {
        match (self.scope.returns, self.rng.choice(self.scope.jumps.clone())) {
            (Some(_), Some(jump)) if self.rng.bool() => jump,
            (Some(result), _) => format!("return {};", self.value_of(result, 2)),
            (None, jump) => jump.expect("a kernel can always `continue`"),
        }
    }
}
