package util;

import java.util.*;

public final class Tally {
    public static final int LIMIT = 5;
    public static final Map<String, Integer> COUNTS = new TreeMap<>();

    static { System.out.println("tally"); }

    public static void count(String name) { COUNTS.merge(name, 1, Integer::sum); }
}
