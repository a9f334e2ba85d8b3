import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * One launch of a kernel on the UbiChip: writes a .ubi file with the launch's sizes and data, and
 * runs "jubic sim" on it.
 *
 * A path leads to a value. It starts with the position of an argument of sendToUbicom, or with a
 * class, and goes on through fields; "*" means each element of an array, and "?" "is not null"
 * or, before a class, "is one of". A last "#" numbers the distinct objects from 1.
 */
public final class Ubicom {
    public static final boolean HYBRID = isHybrid(System.getProperty("jubi.mode", "software"));

    private final String name;
    private final String statements;
    private final List<Variable> variables = new ArrayList<>();
    private final Map<String, String> classes = new HashMap<>();
    private final Map<String, Object> loop = new HashMap<>(Map.of("first", 0L, "step", 0L));
    private final List<String> written = new ArrayList<>();
    private int count;
    private Object[] arguments;
    private Path folder;
    private java.lang.Process simulator;

    private enum Kind { CONSTANT, SIZE, TOTAL, ARRAY, FIELDS }

    /** For a size, the rank is the dimension that it measures. */
    private record Variable(Kind kind, String name, String type, int rank, String path) {}

    private Ubicom(String name, String... statements) {
        this.name = name;
        this.statements = statements == null ? null : String.join("", statements);
    }

    /** Takes each value of the loop's counter in turn. */
    public void addIteration(long counter) {
        if (count == 0) loop.put("first", counter);
        if (count == 1) loop.put("step", counter - (Long) loop.get("first"));
        count++;
    }

    /** Starts the kernel on the variables that its loop names, and does not wait for it. */
    public void sendToUbicom(Object... arguments) {
        this.arguments = arguments;
        if (count == 0) return;
        if (statements == null) throw failure("its code depends on what only jubic knows at a launch");
        classes.forEach((path, expected) -> {
            String found = present(path).getClass().getName();
            if (!found.equals(expected)) throw failure("it was made for a " + expected + ", not a " + found);
        });
        String source = source();
        try {
            folder = Files.createTempDirectory("ubicom");
            Path file = Files.writeString(folder.resolve(name + ".ubi"), source);
            simulator = new ProcessBuilder(System.getProperty("jubic", "jubic"), "sim", file.toString())
                .redirectOutput(folder.resolve("out").toFile())
                .redirectError(folder.resolve("err").toFile())
                .start();
        } catch (IOException problem) {
            throw new UncheckedIOException("cannot run jubic; name it with -Djubic=PATH", problem);
        }
    }

    /** Waits for the kernel, and stores what it wrote. */
    public void blockingReceiveFromUbicom() {
        if (count == 0) return;
        int status = simulator.onExit().join().exitValue();
        String output = take("out"), messages = take("err");
        if (status != 0) throw failure(messages);
        take(name + ".ubi");
        folder.toFile().delete();

        Map<String, String> names = new HashMap<>();
        Matcher legend = Pattern.compile("(\\w+) is ([^,\\s]+)").matcher(messages);
        while (legend.find()) names.putIfAbsent(legend.group(1), legend.group(2));
        for (String line : output.split("\\R")) {
            Iterator<String> words = Arrays.asList(line.split("[ =]+")).iterator();
            String printed = names.get(words.next());
            for (Variable variable : variables) {
                if (variable.name.equals(printed) && written.contains(printed)) store(variable, words);
            }
        }
    }

    /** The argument at this position, as the kernel left it. */
    public Object result(int position) {
        return arguments[position];
    }

    private String source() {
        StringBuilder source = new StringBuilder("final int NPE = " + count + ";\n");
        Map<Object, String> names = new IdentityHashMap<>();
        String code = statements;
        for (Variable variable : variables) {
            Object value = present(variable.path);
            String head = variable.type + " " + variable.name;
            if (variable.kind == Kind.ARRAY && names.putIfAbsent(value, variable.name) != null) {
                // Two names for one array must be one name on the chip.
                if (written.contains(variable.name)) written.add(names.get(value));
                code = code.replaceAll("\\b" + variable.name + "(?=\\[)", names.get(value));
                continue;
            }
            source.append(switch (variable.kind) {
                case CONSTANT -> "final " + head + " = (" + variable.type + ") " + literal(value, variable.type);
                case SIZE -> "final " + head + " = " + extent(value, variable.rank);
                case TOTAL -> "uniform " + head + " = " + literal(value, variable.type);
                case ARRAY, FIELDS -> {
                    int[] extents = extents(value, variable.rank);
                    String sizes = Arrays.toString(extents).replace(", ", "][");
                    yield "shared in out " + head + sizes + " = " + elements(value, extents, 0, variable.type);
                }
            }).append(";\n");
        }
        return source + code;
    }

    private void store(Variable variable, Iterator<String> words) {
        Object value = present(variable.path);
        if (variable.kind == Kind.ARRAY) {
            fill(value, extents(value, variable.rank), 0, variable.type, words);
            return;
        }
        int dot = variable.path.lastIndexOf('.');
        Object holder = dot < 0 ? arguments : present(variable.path.substring(0, dot));
        for (Object member : variable.kind == Kind.FIELDS ? (Object[]) holder : new Object[] {holder}) {
            Object result = parse(words.next(), variable.type);
            String step = variable.path.substring(dot + 1);
            if (has(member, step)) set(member, step, result);
        }
    }

    private Object present(String path) {
        if (path.endsWith(".#")) {
            Map<Object, Integer> numbers = new IdentityHashMap<>();
            Object[] members = (Object[]) present(path.substring(0, path.length() - 2));
            return Arrays.stream(members).map(each -> each == null ? 0 : numbers.computeIfAbsent(each, it -> numbers.size() + 1)).toArray();
        }
        Object value = follow(arguments, Arrays.asList(path.split("\\.")));
        if (value == null) throw failure("it was made for objects that are not null");
        return value;
    }

    private Object follow(Object from, List<String> steps) {
        if (steps.isEmpty()) return from;
        String step = steps.get(0);
        List<String> rest = steps.subList(1, steps.size());
        if (step.equals("?")) return rest.isEmpty() ? from != null : ((Class<?>) follow(arguments, rest)).isInstance(from);
        if (from == null) return null;
        if (!step.equals("*")) return follow(get(from, step), rest);
        boolean takesAny = rest.isEmpty() || rest.get(0).equals("?");
        return Arrays.stream((Object[]) from).map(each -> takesAny || has(each, rest.get(0)) ? follow(each, rest) : null).toArray();
    }

    /** An array of a general type may hold objects that the kernel never looks at. */
    private static boolean has(Object holder, String step) {
        if (holder == null) return false;
        try {
            return holder.getClass().isArray() || holder instanceof Enum || field(holder, step) != null;
        } catch (NoSuchFieldException absent) {
            return false;
        }
    }

    private Object get(Object holder, String step) {
        if (holder instanceof Enum<?> constant && step.endsWith("@java/lang/Enum")) {
            return step.startsWith("ordinal") ? constant.ordinal() : constant.getDeclaringClass().getEnumConstants();
        }
        try {
            if (holder != arguments) {
                return holder.getClass().isArray() ? Array.getLength(holder) : field(holder, step).get(holder);
            }
            if (step.equals("count")) return count;
            if (loop.containsKey(step)) return loop.get(step);
            if (step.startsWith("/")) return Class.forName(step.substring(1).replace('/', '.'));
            return arguments[Integer.parseInt(step)];
        } catch (ReflectiveOperationException problem) {
            throw failure(problem.toString());
        }
    }

    private void set(Object holder, String step, Object value) {
        try {
            if (holder == arguments) arguments[Integer.parseInt(step)] = value;
            else field(holder, step).set(holder, value);
        } catch (ReflectiveOperationException problem) {
            throw failure(problem.toString());
        }
    }

    /** A step is "name", or "name@Owner" where another class's field may hide it. */
    private static Field field(Object holder, String step) throws NoSuchFieldException {
        String[] parts = step.split("@");
        Class<?> start = holder instanceof Class<?> named ? named : holder.getClass();
        for (Class<?> owner = start; owner != null; owner = owner.getSuperclass()) {
            if (parts.length > 1 && !owner.getName().replace('.', '/').equals(parts[1])) continue;
            for (Field field : owner.getDeclaredFields()) {
                if (field.getName().equals(parts[0]) || field.getName().equals("val$" + parts[0])) {
                    field.setAccessible(true);
                    return field;
                }
            }
        }
        throw new NoSuchFieldException(step);
    }

    /** The longest, where rows differ. */
    private static int extent(Object array, int dimension) {
        if (array == null) return 0;
        if (dimension == 0) return Array.getLength(array);
        return Arrays.stream((Object[]) array).mapToInt(row -> extent(row, dimension - 1)).max().orElse(0);
    }

    /** An empty array gets one element, since the chip has no empty ones. */
    private static int[] extents(Object array, int rank) {
        int[] extents = new int[rank];
        Arrays.setAll(extents, dimension -> Integer.max(1, extent(array, dimension)));
        return extents;
    }

    private static String elements(Object array, int[] extents, int dimension, String type) {
        if (dimension == extents.length) return literal(array, type);
        String[] parts = new String[extents[dimension]];
        for (int i = 0; i < parts.length; i++) {
            parts[i] = elements(i < extent(array, 0) ? Array.get(array, i) : null, extents, dimension + 1, type);
        }
        return "{" + String.join(",", parts) + "}";
    }

    private static void fill(Object array, int[] extents, int dimension, String type, Iterator<String> words) {
        for (int i = 0; i < extents[dimension]; i++) {
            boolean exists = i < extent(array, 0);
            if (dimension + 1 < extents.length) {
                fill(exists ? Array.get(array, i) : null, extents, dimension + 1, type, words);
                continue;
            }
            Object value = parse(words.next(), type);
            if (exists) Array.set(array, i, value);
        }
    }

    private static String literal(Object value, String type) {
        if (value == null) return type.equals("boolean") ? "false" : "0";
        if (value instanceof Character character) return Integer.toString(character);
        if (value instanceof Long) return value + "L";
        if (!(value instanceof Float || value instanceof Double)) return value.toString();
        double real = ((Number) value).doubleValue();
        if (Double.isFinite(real)) return "(" + type + ") " + Double.toHexString(real);
        return real > 0 ? "(1f / 0)" : real < 0 ? "(-1f / 0)" : "(0f / 0)";
    }

    private static Object parse(String word, String type) {
        return switch (type) {
            case "boolean" -> word.equals("true") || word.equals("1");
            case "byte" -> Byte.parseByte(word);
            case "short" -> Short.parseShort(word);
            case "char" -> (char) Integer.parseInt(word);
            case "int" -> Integer.parseInt(word);
            default -> Long.parseLong(word);
        };
    }

    private String take(String file) {
        try {
            String text = Files.readString(folder.resolve(file));
            Files.delete(folder.resolve(file));
            return text;
        } catch (IOException problem) {
            throw new UncheckedIOException(problem);
        }
    }

    private IllegalStateException failure(String reason) {
        return new IllegalStateException("the kernel " + name + " cannot run on the chip: " + reason);
    }

    private static boolean isHybrid(String mode) {
        if (mode.equals("hybrid") || mode.equals("software")) return mode.equals("hybrid");
        throw new IllegalArgumentException("jubi.mode must be software or hybrid, not " + mode);
    }

    private Ubicom with(Kind kind, String name, String type, int rank, boolean isWritten, String path) {
        variables.add(new Variable(kind, name, type, rank, path));
        if (isWritten) written.add(name);
        return this;
    }

    private Ubicom fixing(String parameter) {
        if (System.getProperty(parameter) == null) return this;
        throw failure("its parameters are built in; split it again with --set " + parameter + "=...");
    }

    private Ubicom expecting(String path, String className) {
        classes.put(path, className);
        return this;
    }
}
