import java.io.File;
import java.util.ArrayList;
import java.util.List;
import javax.tools.ToolProvider;

/** Runs javac on each folder but the first, with the first's files, and starts only one JVM. */
class CompileEach {
    public static void main(String[] folders) {
        for (int i = 1; i < folders.length; i++) {
            List<String> arguments = new ArrayList<>(List.of("-proc:none", "-d", folders[i] + "/classes"));
            for (String folder : List.of(folders[0], folders[i])) {
                for (File file : new File(folder).listFiles((parent, name) -> name.endsWith(".java"))) {
                    arguments.add(file.getPath());
                }
            }
            int status = ToolProvider.getSystemJavaCompiler().run(null, null, null, arguments.toArray(new String[0]));
            if (status != 0) System.exit(status);
        }
    }
}
