//! Removes the levels of the freeze stack that make no difference.

use cranelift_entity::SecondaryMap;

use crate::code::{Branch, Code, Inst, Level, Line, Target};

/// Removes each `leave` after which a PE would have done nothing before the level closed anyway.
pub fn drop_idle_leaves(code: &mut Code) {
    let mut idle = vec![false; code.lines.len()];
    // Where a PE next does some work: from here, from each level's end and from each label.
    let mut next_work = code.lines.len();
    let mut after_level: SecondaryMap<Level, usize> = SecondaryMap::new();
    let mut after_label: SecondaryMap<Target, Option<usize>> = SecondaryMap::new();
    for (position, inst) in code.insts().enumerate().rev() {
        match *inst {
            Inst::Close(level) => after_level[level] = next_work,
            Inst::Label(target) => after_label[target] = Some(next_work),
            Inst::Leave { level, .. } if after_level[level] == next_work => idle[position] = true,
            Inst::Else(level) | Inst::Leave { level, when: None } => next_work = after_level[level],
            Inst::Jump { when: Branch::Always, to } => {
                next_work = after_label[to].unwrap_or(position)
            }
            _ => next_work = position,
        }
    }
    code.remove_marked(&idle);
}

/// Replaces a level by a label if all its PEs always leave it together.
///
/// ```text
/// enter; …; leave 1; …; unfreeze    becomes    …; jump end; …; end:
/// ```
pub fn leave_by_jumps(code: &mut Code) {
    let mut kept: SecondaryMap<Level, bool> = SecondaryMap::new();
    // Each open level, with the outer ones that have been left from inside it.
    let mut open: Vec<(Level, Vec<Level>)> = Vec::new();
    for inst in code.insts() {
        match *inst {
            Inst::Open { level, keep } => {
                kept[level] = keep.is_some();
                open.push((level, Vec::new()));
            }
            Inst::Leave { level, when } => {
                kept[level] |= when.is_some();
                open.last_mut().expect("a level is open").1.push(level);
            }
            Inst::Close(level) => {
                let (_, mut left) = open.pop().expect("a level is open");
                left.retain(|&target| target != level);
                if kept[level] {
                    left.into_iter().for_each(|target| kept[target] = true);
                } else if let Some((_, outer)) = open.last_mut() {
                    outer.extend(left);
                }
            }
            _ => {}
        }
    }
    let ends: Vec<Target> = (0..code.levels).map(|_| code.target()).collect();
    let end = |level: Level| ends[level.as_u32() as usize];
    code.rewrite(|_, inst, out| match inst {
        Inst::Open { level, .. } if !kept[level] => {}
        Inst::Close(level) if !kept[level] => out.push(Inst::Label(end(level))),
        Inst::Leave { level, .. } if !kept[level] => {
            out.push(Inst::Jump { when: Branch::Always, to: end(level) })
        }
        _ => out.push(inst),
    });
}

/// Lets a level that ends where the one around it does share that one.
///
/// ```text
/// freezec; …; freezez; …; unfreeze; unfreeze    becomes    freezec; …; leavez 1; …; unfreeze
/// ```
pub fn close_together(code: &mut Code) {
    let mut has_else: SecondaryMap<Level, bool> = SecondaryMap::new();
    for inst in code.insts() {
        if let Inst::Else(level) = *inst {
            has_else[level] = true;
        }
    }
    let mut hosts: SecondaryMap<Level, Option<Level>> = SecondaryMap::new();
    let mut closing = None;
    for inst in code.insts().rev() {
        match *inst {
            Inst::Close(level) => {
                hosts[level] = closing.filter(|_| !has_else[level]);
                closing = hosts[level].or(Some(level));
            }
            Inst::Label(_) => {}
            _ => closing = None,
        }
    }
    code.rewrite(|_, inst, out| match inst {
        Inst::Open { level, keep } if let Some(level) = hosts[level] => {
            out.extend(keep.map(|keep| Inst::Leave { level, when: Some(!keep) }))
        }
        Inst::Leave { level, when } => {
            out.push(Inst::Leave { level: hosts[level].unwrap_or(level), when })
        }
        Inst::Close(level) if hosts[level].is_some() => {}
        _ => out.push(inst),
    });
}

/// Merges instructions of the freeze stack that follow each other.
///
/// ```text
/// freezec; leave 2; unfreeze    becomes    leavenc 1
/// freezec; else                 becomes    freezenc
/// ```
pub fn merge_neighbours(code: &mut Code) {
    let mut merged: Vec<Line> = Vec::with_capacity(code.lines.len());
    for line in code.lines.drain(..) {
        merged.push(line);
        while let Some((count, replacement)) = merge_last(&merged) {
            let span = merged[merged.len() - count].span;
            merged.truncate(merged.len() - count);
            merged.extend(replacement.into_iter().map(|inst| Line { inst, span }));
        }
    }
    code.lines = merged;
}

/// How many of the last lines to replace, and with what.
fn merge_last(lines: &[Line]) -> Option<(usize, Vec<Inst>)> {
    use Inst::{Close, Else, Leave, Open};
    let back = |count: usize| lines.len().checked_sub(count).map(|at| &lines[at].inst);
    Some(match (back(3), back(2)?, back(1)?) {
        (_, Open { .. }, Close(_)) => (2, Vec::new()),
        (_, Else(_), &Close(level)) => (2, vec![Close(level)]),
        (_, &Open { level, keep }, Else(_)) => (2, vec![Open { level, keep: Some(!keep?) }]),
        (Some(&Open { keep: when @ Some(_), .. }), &Leave { level, when: None }, Close(_)) => {
            (3, vec![Leave { level, when }])
        }
        _ => return None,
    })
}
