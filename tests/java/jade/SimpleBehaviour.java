package jade.core.behaviours;

/** Stands in for JADE's class. */
public abstract class SimpleBehaviour extends Behaviour {}
