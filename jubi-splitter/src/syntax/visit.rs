//! A walk over the syntax tree, in the order of the source, that may change it.
//!
//! A visitor overrides the nodes that it cares about, and calls `walk_…` to go on inside them.

use super::ast::*;

pub trait Visitor: Sized {
    fn class(&mut self, class: &mut Class) {
        walk_class(self, class);
    }

    fn method(&mut self, method: &mut Method) {
        walk_method(self, method);
    }

    fn param(&mut self, param: &mut Param) {
        self.ty(&mut param.ty);
    }

    fn variables(&mut self, variables: &mut Variables) {
        walk_variables(self, variables);
    }

    fn ty(&mut self, ty: &mut Type) {
        walk_type(self, ty);
    }

    fn stmt(&mut self, stmt: &mut Stmt) {
        walk_stmt(self, stmt);
    }

    fn expr(&mut self, expr: &mut Expr) {
        walk_expr(self, expr);
    }

    fn stmts(&mut self, stmts: &mut [Stmt]) {
        stmts.iter_mut().for_each(|stmt| self.stmt(stmt));
    }

    fn exprs<'e>(&mut self, exprs: impl IntoIterator<Item = &'e mut Expr>) {
        exprs.into_iter().for_each(|expr| self.expr(expr));
    }

    fn types<'t>(&mut self, types: impl IntoIterator<Item = &'t mut Type>) {
        types.into_iter().for_each(|ty| self.ty(ty));
    }
}

pub fn walk_class(visitor: &mut impl Visitor, class: &mut Class) {
    visitor.types(class.type_params.iter_mut().flat_map(|param| &mut param.bounds));
    visitor.types(class.superclass.iter_mut().chain(&mut class.interfaces));
    for constant in &mut class.constants {
        visitor.exprs(&mut constant.args);
        constant.body.iter_mut().for_each(|body| walk_body(visitor, body));
    }
    walk_body(visitor, &mut class.body);
}

fn walk_body(visitor: &mut impl Visitor, body: &mut ClassBody) {
    for member in &mut body.members {
        match member {
            Member::Fields(fields) => visitor.variables(fields),
            Member::Method(method) => visitor.method(method),
            Member::Initializer { block, .. } => visitor.stmts(&mut block.stmts),
            Member::Class(class) => visitor.class(class),
        }
    }
}

pub fn walk_method(visitor: &mut impl Visitor, method: &mut Method) {
    visitor.types(method.type_params.iter_mut().flat_map(|param| &mut param.bounds));
    visitor.types(&mut method.result);
    method.params.iter_mut().for_each(|param| visitor.param(param));
    visitor.types(&mut method.throws);
    method.body.iter_mut().for_each(|body| visitor.stmts(&mut body.stmts));
}

pub fn walk_variables(visitor: &mut impl Visitor, variables: &mut Variables) {
    visitor.ty(&mut variables.ty);
    variables.declarators.iter_mut().for_each(|declarator| walk_declarator(visitor, declarator));
}

pub fn walk_declarator(visitor: &mut impl Visitor, declarator: &mut Declarator) {
    visitor.exprs(declarator.dims.iter_mut().flat_map(|dim| &mut dim.size));
    visitor.exprs(&mut declarator.init);
}

pub fn walk_type(visitor: &mut impl Visitor, ty: &mut Type) {
    match &mut ty.kind {
        TypeKind::Void | TypeKind::Primitive(_) | TypeKind::Var | TypeKind::Wildcard(None) => {}
        TypeKind::Named(segments) => {
            visitor.types(segments.iter_mut().flat_map(|segment| &mut segment.args).flatten());
        }
        TypeKind::Array(inner)
        | TypeKind::Table(inner, _)
        | TypeKind::Wildcard(Some((_, inner))) => {
            visitor.ty(inner);
        }
    }
}

pub fn walk_stmt(visitor: &mut impl Visitor, stmt: &mut Stmt) {
    match &mut stmt.kind {
        StmtKind::Empty | StmtKind::Break(_) | StmtKind::Continue(_) => {}
        StmtKind::Block(block) | StmtKind::JubiBlock(block) => visitor.stmts(&mut block.stmts),
        StmtKind::Variables(variables) => visitor.variables(variables),
        StmtKind::Class(class) => visitor.class(class),
        StmtKind::Expr(expr) | StmtKind::Yield(expr) | StmtKind::Throw(expr) => visitor.expr(expr),
        StmtKind::ConstructorCall { outer, args, .. } => {
            visitor.exprs(outer.iter_mut().chain(args))
        }
        StmtKind::If { condition, then, otherwise } => {
            visitor.expr(condition);
            visitor.stmt(then);
            otherwise.iter_mut().for_each(|otherwise| visitor.stmt(otherwise));
        }
        StmtKind::While { condition, body } => {
            visitor.expr(condition);
            visitor.stmt(body);
        }
        StmtKind::DoWhile { body, condition } => {
            visitor.stmt(body);
            visitor.expr(condition);
        }
        StmtKind::For(repeated) => {
            visitor.stmts(&mut repeated.init);
            visitor.exprs(repeated.condition.iter_mut().chain(&mut repeated.update));
            visitor.stmt(&mut repeated.body);
        }
        StmtKind::ForEach(each) => {
            visitor.expr(&mut each.iterable);
            visitor.param(&mut each.variable);
            visitor.stmt(&mut each.body);
        }
        StmtKind::Switch(switch) => walk_switch(visitor, switch),
        StmtKind::Labeled { body, .. } => visitor.stmt(body),
        StmtKind::Return(value) => visitor.exprs(value),
        StmtKind::Try { resources, body, catches, finally } => {
            visitor.stmts(resources);
            visitor.stmts(&mut body.stmts);
            for catch in catches {
                visitor.types(&mut catch.types);
                visitor.stmts(&mut catch.body.stmts);
            }
            finally.iter_mut().for_each(|finally| visitor.stmts(&mut finally.stmts));
        }
        StmtKind::Assert { condition, message } => {
            visitor.expr(condition);
            visitor.exprs(message);
        }
        StmtKind::Synchronized { lock, body } => {
            visitor.expr(lock);
            visitor.stmts(&mut body.stmts);
        }
    }
}

fn walk_switch(visitor: &mut impl Visitor, switch: &mut Switch) {
    visitor.expr(&mut switch.selector);
    for case in &mut switch.cases {
        visitor.exprs(&mut case.labels);
        match &mut case.body {
            CaseBody::Stmts(stmts) => visitor.stmts(stmts),
            CaseBody::ArrowExpr(value) => visitor.expr(value),
            CaseBody::ArrowStmt(stmt) => visitor.stmt(stmt),
        }
    }
}

pub fn walk_expr(visitor: &mut impl Visitor, expr: &mut Expr) {
    match &mut expr.kind {
        ExprKind::Literal(_) | ExprKind::Name(_) => {}
        ExprKind::This(class) | ExprKind::Super(class) => visitor.types(class.as_deref_mut()),
        ExprKind::Field { target: inner, .. }
        | ExprKind::Paren(inner)
        | ExprKind::Unary { operand: inner, .. }
        | ExprKind::Step { target: inner, .. }
        | ExprKind::MethodRef { target: MethodRefTarget::Expr(inner), .. } => visitor.expr(inner),
        ExprKind::Index { array: left, index: right }
        | ExprKind::Binary { left, right, .. }
        | ExprKind::Assign { target: left, value: right, .. } => {
            visitor.expr(left);
            visitor.expr(right);
        }
        ExprKind::Call(call) => {
            visitor.exprs(&mut call.target);
            visitor.types(&mut call.type_args);
            visitor.exprs(&mut call.args);
        }
        ExprKind::New(new) => {
            visitor.exprs(&mut new.outer);
            visitor.ty(&mut new.ty);
            visitor.exprs(&mut new.args);
            new.body.iter_mut().for_each(|body| walk_body(visitor, body));
        }
        ExprKind::NewArray { ty, sizes, init } => {
            visitor.ty(ty);
            visitor.exprs(sizes.iter_mut().chain(init.as_deref_mut()));
        }
        ExprKind::ArrayInit(elements) => visitor.exprs(elements),
        ExprKind::Conditional { condition, then, otherwise } => {
            visitor.exprs([condition, then, otherwise].map(|part| &mut **part));
        }
        ExprKind::Cast { ty, operand } | ExprKind::InstanceOf { operand, ty, .. } => {
            visitor.ty(ty);
            visitor.expr(operand);
        }
        ExprKind::Lambda { params, body } => {
            params.iter_mut().for_each(|param| visitor.param(param));
            match body {
                LambdaBody::Expr(value) => visitor.expr(value),
                LambdaBody::Block(block) => visitor.stmts(&mut block.stmts),
            }
        }
        ExprKind::MethodRef { target: MethodRefTarget::Type(ty), .. }
        | ExprKind::ClassLiteral(ty) => {
            visitor.ty(ty);
        }
        ExprKind::Switch(switch) => walk_switch(visitor, switch),
    }
}
