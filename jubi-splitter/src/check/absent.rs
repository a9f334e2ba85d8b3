//! The parts of Java's library that people reach for and Jubi's lacks, and what to use instead.

const STREAMS: &str = "Jubi has no streams: write a loop, or use `Parallel.sum` or a population's `count`, `sum` and `max`";
const THREADS: &str = "Jubi has no threads: `parallelfor` uses every core, and agents take turns";
const STATELESS: &str =
    "`jubi.Random` has no state; for a generator on the host, add `import java.util.Random;`";

/// Simple names of classes, and their remedy.
const CLASSES: [(&str, &str); 12] = [
    (
        "Scanner BufferedReader FileReader InputStreamReader Reader InputStream FileInputStream DataInputStream",
        "read a file with `Input.file(path).lines()`, and take options as `@Param` fields",
    ),
    (
        "PrintWriter BufferedWriter FileWriter OutputStreamWriter Writer OutputStream FileOutputStream DataOutputStream",
        "write a file under `--out` with `Output.text(name, text)` or `Output.append`",
    ),
    (
        "File Files Path Paths FileNotFoundException StandardCharsets",
        "read with `Input.file(path)`, which throws `IOException`, and write with `Output.text(name, text)`",
    ),
    ("Stream IntStream LongStream DoubleStream Collectors OptionalInt OptionalDouble", STREAMS),
    (
        "BigInteger BigDecimal MathContext RoundingMode",
        "use `long`, with `Math.multiplyExact` or `multiplyHigh`, or `double`; `String.format` rounds",
    ),
    (
        "ThreadLocalRandom SplittableRandom SecureRandom RandomGenerator",
        "use `java.util.Random` on the host, and `jubi.Random` or an agent's `uniform()` in kernels",
    ),
    (
        "Executors ExecutorService ForkJoinPool Future CompletableFuture CountDownLatch CyclicBarrier Semaphore ReentrantLock ThreadLocal",
        THREADS,
    ),
    (
        "ConcurrentHashMap CopyOnWriteArrayList ConcurrentLinkedQueue LinkedBlockingQueue",
        "Jubi has no threads, so `HashMap`, `ArrayList` and `ArrayDeque` will do",
    ),
    (
        "BufferedImage ImageIO Color Graphics Graphics2D JFrame JPanel",
        "read an image with `Picture.file(path)`, and draw with `Picture`, `Chart` or `Draw`",
    ),
    ("Pattern Matcher", "use `String`'s `matches`, `split` and `replaceAll`"),
    (
        "Instant Duration LocalDate LocalDateTime Calendar SimpleDateFormat",
        "use `System.currentTimeMillis()` or `Date`, which follow the virtual clock; `--stats` times a run",
    ),
    ("Point Point2D", "declare your own: `record Point(double x, double y) {}`"),
];

/// The first part of a dotted name that is such a class, and its remedy.
pub fn class(name: &str) -> Option<(&str, &'static str)> {
    name.split('.').find_map(|part| {
        let entry = CLASSES.iter().find(|(names, _)| names.split(' ').any(|it| it == part))?;
        Some((part, entry.1))
    })
}

/// The remedy for a member that a class of the library lacks.
pub fn member(owner: &str, name: &str) -> Option<&'static str> {
    Some(match (owner.split('<').next()?, name) {
        (_, "stream" | "parallelStream" | "ints" | "doubles" | "longs" | "chars") => STREAMS,
        ("Thread", _) => THREADS,
        ("System", "in") => "a run reads no standard input: use `Input.file(path)`, or `@Param`",
        ("Population" | "Selection", "get") => {
            "agents have no index: change one with `where(a -> a.id() == k).inTurn(a -> …)`, or before it is added"
        }
        ("Random", "uniform" | "uniformf" | "below" | "chance" | "gaussian" | "gaussianf") => {
            "this is `java.util.Random`; write `jubi.Random` for the one that kernels use"
        }
        _ => return None,
    })
}

/// The remedy for a constructor that is hidden, since the library's class has only a part of Java's work.
pub fn constructor(signature: &str) -> Option<&'static str> {
    match signature {
        "Thread()" => Some(THREADS),
        "Random()" => Some(STATELESS),
        _ => None,
    }
}
