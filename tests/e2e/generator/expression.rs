use super::{Access, Array, Generator, Type};

/// Java text, and its type.
type Typed = (String, Type);

fn promoted(a: Type, b: Type) -> Type {
    a.max(b).max(Type::Int)
}

impl Generator {
    pub(super) fn value_of(&mut self, ty: Type, depth: u32) -> String {
        if ty == Type::Boolean {
            return self.condition(depth);
        }
        match self.number(depth) {
            (text, found) if found == ty => text,
            (text, _) => format!("(({}) {text})", ty.name()),
        }
    }

    pub(super) fn condition(&mut self, depth: u32) -> String {
        let inner = depth.saturating_sub(1);
        match self.rng.u8(..10) {
            0 if depth > 0 => format!("(!{})", self.condition(inner)),
            1..4 if depth > 0 => {
                let op = self.pick(&["&&", "&&", "||", "||", "&", "|", "^", "==", "!="]);
                format!("({} {op} {})", self.condition(inner), self.condition(inner))
            }
            _ => match self.leaf(inner) {
                (text, Type::Boolean) => text,
                (text, _) => format!(
                    "({text} {} {})",
                    self.pick(&["<", "<=", ">", ">=", "==", "!=", "!="]),
                    self.number(inner).0
                ),
            },
        }
    }

    pub(super) fn integer(&mut self, depth: u32) -> Typed {
        match self.number(depth) {
            (text, ty) if ty.is_float() => {
                let ty = self.pick(&Type::ALL[1..6]);
                (format!("(({}) {text})", ty.name()), ty)
            }
            integer => integer,
        }
    }

    pub(super) fn number(&mut self, depth: u32) -> Typed {
        if depth == 0 || self.rng.u8(..6) == 0 {
            return match self.leaf(depth) {
                (text, Type::Boolean) => (
                    format!("({text} ? {} : {})", self.rng.i32(-3..3), self.rng.i32(0..70000)),
                    Type::Int,
                ),
                number => number,
            };
        }
        let inner = depth - 1;
        match self.rng.u8(..16) {
            0 | 1 => {
                let ty = self.any_type().max(Type::Byte);
                (self.value_of(ty, inner), ty)
            }
            2 => {
                let (test, (a, ty)) = (self.condition(inner), self.number(inner));
                (format!("({test} ? {a} : {})", self.value_of(ty, inner)), ty)
            }
            3 => self.unary(inner),
            4 | 5 => {
                let ((a, left), (b, right)) = (self.integer(inner), self.integer(inner));
                (format!("({a} {} {b})", self.pick(&["&", "&", "|", "^"])), promoted(left, right))
            }
            6 | 7 => {
                let (a, ty) = self.integer(inner);
                let count = if self.rng.bool() {
                    self.rng.u8(..35).to_string()
                } else {
                    self.integer(inner).0
                };
                (
                    format!("({a} {} {count})", self.pick(&["<<", ">>", ">>", ">>>"])),
                    promoted(ty, ty),
                )
            }
            8 => self.division(inner),
            9 => {
                let ((a, left), (b, right)) = (self.number(inner), self.number(inner));
                (format!("Math.{}({a}, {b})", self.pick(&["min", "max"])), promoted(left, right))
            }
            _ => {
                let ((a, left), (b, right)) = (self.number(inner), self.number(inner));
                (
                    format!("({a} {} {b})", self.pick(&["+", "+", "-", "-", "*"])),
                    promoted(left, right),
                )
            }
        }
    }

    fn unary(&mut self, depth: u32) -> Typed {
        let (a, ty) = self.number(depth);
        match self.rng.u8(..3) {
            0 => (format!("(- {a})"), promoted(ty, ty)),
            1 => (format!("Math.abs({a})"), promoted(ty, ty)),
            _ if ty.is_float() => (
                format!("Math.{}({a})", self.pick(&["sqrt", "floor", "ceil", "rint"])),
                Type::Double,
            ),
            _ => (format!("(~{a})"), promoted(ty, ty)),
        }
    }

    fn division(&mut self, depth: u32) -> Typed {
        let ((a, left), (b, right), op) =
            (self.number(depth), self.number(0), self.pick(&["/", "%"]));
        let ty = promoted(left, right);
        match self.rng.u8(..3) {
            _ if ty.is_float() => (format!("({a} {op} {b})"), ty),
            0 => (
                format!("({a} {op} {})", self.pick(&[1, 2, 3, 4, 7, 10, 256, 1000, -1, -8, -5])),
                promoted(left, left),
            ),
            1 => (format!("({b} != 0 ? {a} {op} {b} : 70000)"), ty),
            _ => (format!("({a} {op} ({b} | 1))"), ty),
        }
    }

    fn leaf(&mut self, depth: u32) -> Typed {
        match self.rng.u8(..12) {
            0..5 if !self.scope.arrays.is_empty() => {
                let array = self.array_where(|access| !matches!(access, Access::Reduce(_)));
                (self.element(&array, depth), array.ty)
            }
            5 if depth > 0 && !self.methods.is_empty() => {
                let method = self.pick(&self.methods.clone());
                let arguments: Vec<String> =
                    method.params.iter().map(|&ty| self.value_of(ty, depth - 1)).collect();
                (format!("{}({})", method.name, arguments.join(", ")), method.result)
            }
            0..10 => {
                let variable = self.pick(&self.scope.variables.clone());
                (variable.name, variable.ty)
            }
            _ => self.literal(),
        }
    }

    /// Mostly small numbers and those at the edge of some width, where mistakes show.
    fn literal(&mut self) -> Typed {
        let value = match self.rng.u8(..4) {
            0 | 1 => self.rng.i64(-3..20),
            2 => (self.pick(&[1i64, -1]) << self.pick(&[7, 8, 15, 16, 31, 32, 63]))
                .wrapping_add(self.rng.i64(-1..2)),
            _ => self.rng.i64(..) >> self.rng.u8(..56),
        };
        match self.any_type() {
            Type::Float => (format!("({:?}f)", value as f32 / 4.0), Type::Float),
            Type::Double => (format!("({:?})", value as f64 / 3.0), Type::Double),
            Type::Long => (format!("({value}L)"), Type::Long),
            _ => (format!("({})", value as i32), Type::Int),
        }
    }

    pub(super) fn array_where(&mut self, wanted: impl Fn(Access) -> bool) -> Array {
        let fitting: Vec<Array> =
            self.scope.arrays.iter().filter(|array| wanted(array.access)).cloned().collect();
        self.pick(&fitting)
    }

    pub(super) fn element(&mut self, array: &Array, depth: u32) -> String {
        let row = match (array.shared, array.access, self.rng.u8(..8)) {
            (Some(_), Access::Read, 0..4) => format!("source[i][{}]", self.index(3, 0)),
            (Some(length), ..) => self.index(length, depth),
            (None, Access::Read, 0) => {
                self.pick(&["(i + 1) % n", "n - 1 - i", "i > 0 ? i - 1 : 0", "i / 2"]).to_owned()
            }
            (None, ..) => "i".to_owned(),
        };
        let column = array.columns.map(|columns| format!("[{}]", self.index(columns, depth)));
        format!("{}[{row}]{}", array.name, column.unwrap_or_default())
    }

    pub(super) fn index(&mut self, length: usize, depth: u32) -> String {
        let counters = self
            .scope
            .variables
            .iter()
            .filter(|variable| variable.ty == Type::Int && !variable.assignable);
        let counter =
            self.rng.choice(counters.collect::<Vec<_>>()).map(|counter| counter.name.clone());
        let any = match (self.rng.u8(..4), counter) {
            (1 | 2, Some(counter)) => counter,
            (3, _) if depth > 0 => self.value_of(Type::Int, depth - 1),
            _ => return self.rng.usize(..length).to_string(),
        };
        if self.rng.bool() {
            format!("{any} & {}", (1 << length.ilog2()) - 1)
        } else {
            format!("({any} & 0x7fff) % {length}")
        }
    }
}
