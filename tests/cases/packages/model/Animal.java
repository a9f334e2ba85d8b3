package model;

public abstract class Animal {
    public enum Diet { PLANTS, MEAT }

    public static class Starved extends Exception {
        Starved(Animal animal) { super(animal.kind() + " " + animal.id); }
    }

    private static int born;
    private final int id = ++born;
    protected int energy;

    protected Animal(int energy) { this.energy = energy; }

    protected abstract String kind();

    /** A method of this name in another package does not override it. */
    String home() { return "field"; }

    public String describe() { return kind() + " of the " + home(); }

    public int live() throws Starved {
        if (--energy < 0) throw new Starved(this);
        return energy;
    }
}
