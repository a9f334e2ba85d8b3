//! `jubic sweep`.

use crate::harness::Scratch;

const MODEL: &str = r#"
class Model {
    @Param static int n = 1;
    @Param static String label = "plain";

    public static void main(String[] args) {
        System.out.println("not a result = 1\nhalf = 0");
        System.out.println("half = " + -12 / n / 2.0);
        System.out.println("seed = " + Random.seed());
        if (n == 3) System.out.print("text = " + label);
    }
}"#;

fn sweep(scratch: &Scratch, more: &[&str]) -> crate::harness::Outcome {
    scratch.jubic(&[&["sweep", "m.jubi", "--vary", "n=2,3"], more].concat())
}

#[test]
fn each_run_has_a_row_and_a_seed_and_failures_are_kept() {
    let scratch = Scratch::with("m.jubi", MODEL);
    let args = [
        "sweep",
        "m.jubi",
        "--vary",
        "n=3,0",
        "--vary",
        "label==1+1",
        "--seeds",
        "2",
        "--seed",
        "7",
    ];
    let refusal = scratch.jubic(&args).refusal();
    assert!(refusal.contains("2 of 4 runs failed"), "{refusal}");
    let error =
        r#""status 1: Exception in thread ""main"" java.lang.ArithmeticException: / by zero""#;
    let expected = format!(
        "run,n,label,seed,status,half,result.seed,text,error
0,3,'=1+1,7,ok,-2.0,7,'=1+1,
1,0,'=1+1,8,failed,0,,,{error}
2,3,'=1+1,9,ok,-2.0,9,'=1+1,
3,0,'=1+1,10,failed,0,,,{error}
"
    );
    assert_eq!(scratch.read("out/sweep.csv"), expected);
}

/// Its code has constants, strings, objects and tables of methods in it, and collects and throws.
const VARIED: &str = r#"
class Model {
    @Param static int n = 1;
    @Param static String label = "plain";
    static final java.util.List<Object> KEPT = new java.util.ArrayList<>();

    public static void main(String[] args) {
        int total = 0, cells[n];
        #jubi parallelfor (int i = 0; i < n; i++) total += cells[i] = Random.below(1000, i, 0, 0);
        for (int i = 0; i < 200; i++) KEPT.add(i % n == 0 ? label + new int[50_000].length : total + i);
        try {
            System.out.println("result = " + KEPT.hashCode() + cells[40]);
        } catch (IndexOutOfBoundsException tooFew) {
            System.out.println("result = " + KEPT.hashCode() + label);
        }
    }
}"#;

#[test]
fn runs_that_share_code_give_what_each_gives_alone() {
    let scratch = Scratch::with("m.jubi", VARIED);
    let varied = ["--vary", "n=7,50", "--vary", "label=a,b", "--seeds", "2", "--threads", "2"];
    scratch.jubic(&[&["sweep", "m.jubi"][..], &varied].concat()).printed();
    let table = scratch.read("out/sweep.csv");
    assert_eq!(table.lines().count(), 9);
    for row in table.lines().skip(2).step_by(2).chain(table.lines().nth(7)) {
        let [_, n, label, seed, _, result, _] = row.split(',').collect::<Vec<_>>()[..] else {
            panic!("{row} has other columns")
        };
        let [n, label] = [format!("--set=n={n}"), format!("--set=label={label}")];
        let alone = scratch.jubic(&["run", "m.jubi", &n, &label, "--seed", seed]).printed();
        assert_eq!(alone, format!("result = {}\n", result.trim_start_matches('\'')));
    }
}

#[test]
fn shards_and_a_killed_sweep_add_up_to_the_whole() {
    let scratch = Scratch::with("m.jubi", MODEL);
    sweep(&scratch, &["--seeds", "3", "--out", "whole", "--mode", "hybrid"]).printed();
    for shard in ["1/2", "2/2"] {
        let stderr = sweep(&scratch, &["--seeds", "2", "--shard", shard]).expect_status(0).stderr;
        assert!(stderr.ends_with(": 2 runs\n"), "{stderr}");
    }
    let stderr = sweep(&scratch, &["--seeds", "3"]).expect_status(0).stderr;
    assert!(stderr.contains("6 runs, 4 done before"), "{stderr}");

    let journal = scratch.read("out/sweep.journal");
    scratch.write("out/sweep.journal", &journal[..journal.len() - 9]);
    let stderr = sweep(&scratch, &["--seeds", "3"]).expect_status(0).stderr;
    assert!(stderr.contains("6 runs, 5 done before"), "{stderr}");
    assert_eq!(scratch.read("out/sweep.csv"), scratch.read("whole/sweep.csv"));
}

#[test]
fn other_results_are_replaced_only_when_asked() {
    let scratch = Scratch::with("m.jubi", MODEL);
    scratch.write("sweep.csv", "mine");
    assert!(sweep(&scratch, &["--out", "."]).refusal().contains("--overwrite"));
    assert_eq!(scratch.read("sweep.csv"), "mine");
    sweep(&scratch, &["--out", ".", "--overwrite"]).printed();

    let before = scratch.read("sweep.csv");
    scratch.write("m.jubi", MODEL.replace("12", "24"));
    assert!(sweep(&scratch, &["--out", "."]).refusal().contains("with other sources"));
    assert_eq!(scratch.read("sweep.csv"), before);
}

#[test]
fn wrong_usage_writes_nothing() {
    let scratch = Scratch::with("m.jubi", MODEL);
    for wrong in
        ["--vary=m=1", "--vary=Model.n=4", "--vary=label=a,a", "--shard=3/2", "--seeds=999999"]
    {
        sweep(&scratch, &[wrong]).expect_status(2);
    }
    scratch.jubic(&["sweep", "m.jubi", "--vary", "n=1,x"]).expect_status(2);
    assert!(!scratch.path("out").exists());
}

#[test]
fn a_sweep_is_not_resumed_once_a_file_that_it_read_has_changed() {
    let source = r#"class Model {
        @Param static int n = 1;

        public static void main(String[] args) throws Exception {
            System.out.println("product = " + n * Data.file("rate.csv").ints()[0]);
        }
    }"#;
    let scratch = Scratch::with("m.jubi", source);
    let assert_refused = || {
        let refusal = sweep(&scratch, &["--seeds", "2"]).refusal();
        assert!(refusal.contains("before `rate.csv` changed"), "{refusal}");
    };
    assert!(sweep(&scratch, &[]).refusal().contains("2 of 2 runs failed"));
    scratch.write("rate.csv", "5\n");
    assert_refused();
    sweep(&scratch, &["--overwrite"]).printed();

    let [journal, table] = ["out/sweep.journal", "out/sweep.csv"].map(|name| scratch.read(name));
    scratch.write("rate.csv", "7\n");
    assert_refused();
    assert_eq!(
        [scratch.read("out/sweep.journal"), scratch.read("out/sweep.csv")],
        [&*journal, &table]
    );

    // The length and CRC-32 of `5\n`, by zlib. Without them the line is as earlier releases wrote it.
    let inputs = r#""inputs":{"rate.csv":[2,54344023]},"#;
    assert_eq!(journal.matches(inputs).count(), 2, "{journal}");
    scratch.write("rate.csv", "5\n");
    scratch.write("out/sweep.journal", journal.replacen(inputs, "", 1));
    let stderr = sweep(&scratch, &[]).expect_status(0).stderr;
    assert!(stderr.contains("2 runs, 2 done before"), "{stderr}");
}
