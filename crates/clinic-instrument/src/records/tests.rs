//! The walk misses none of the accesses that the analysis lists, and records none twice.

use std::rc::Rc;

use clinic_analysis::program::ProgramView;
use clinic_analysis::{Calls, PointerUsage};
use clinic_sema::tree::ExprKind;
use clinic_sema::{Target, analyse};
use clinic_syntax::{Disk, Options, Source, Workspace};

use super::{Record, UnitRecords};
use crate::Checks;
use crate::catalogue::Action;
use crate::facts::{Facts, Linkage};

const SOURCE: &str = "
    typedef struct { float4 v; int m[3][4]; global int *next; } S;
    global int *second(global int *p, global S *s) { return p[0] ? p + p[1] : s->next; }
    kernel void k(global int *p, global S *s, local float *l, global atomic_int *a) {
        int t[4] = {p[0], s[p[1]].m[p[2]][1]}, *q = &t[p[3]];
        s->v.xy += s[1].v[p[4]];
        second(p + *q, s)[t[1]]++;
        *(s->next += p[5]) = *(global int *)((size_t)p + p[6]);
        ({ p[7] = 1; p + p[8]; })[0] = (int[]){p[9], 1}[p[10]];
        vstore2(vload2(p[11], l + p[12]), 1, l);
        fract(l[0], l + atomic_inc(p));
        atomic_compare_exchange_weak(a + p[13], q, p[14]);
        for (t[0] = 0; t[0] < p[15]; t[0]++) barrier(p[16]);
    }";

#[test]
fn every_access_has_one_record() {
    let (mut workspace, options) = (Workspace::new(Disk), Options::parse("-cl-std=CL2.0"));
    let source = Rc::new(Source::new("k.cl", SOURCE));
    let unit = analyse(&mut workspace, source, &options, &Target::default());
    assert!(!unit.problems.iter().any(|problem| problem.diagnostic.is_error()));
    let program = ProgramView::new(&unit, &workspace.symbols);
    let (calls, mut pointers) = (Calls::new(&program, false), PointerUsage::default());
    pointers.add(&program, &calls.bodies);
    let linkage = Linkage {
        has_copies: false,
        checks: Checks::default(),
        device: crate::DeviceTraits::PLAIN,
        is_linked: false,
        has_barriers: true,
        pointers,
    };
    let facts = Facts::new(&program, &calls, &linkage);
    let records = UnitRecords::new(&facts);

    let describe = |expr, action: Action| format!("{action:?} {:?}", program.expr(expr).tokens);
    let is_plain =
        |expr| matches!(program.expr(expr).kind, ExprKind::Variable(it) if program.is_plain(it));
    let recorded = records.all().flat_map(Record::accesses).filter(|it| !is_plain(it.expr));
    let mut recorded: Vec<_> = recorded.map(|it| describe(it.expr, it.action)).collect();
    let nodes = calls.bodies.iter().flat_map(|body| &body.nodes);
    let listed = nodes.flat_map(|&node| program.accesses(node));
    let mut listed: Vec<_> = listed.map(|it| describe(it.expr, it.kind.into())).collect();
    recorded.sort();
    listed.sort();
    assert_eq!(recorded, listed);
    assert!(listed.len() > 30);
}
