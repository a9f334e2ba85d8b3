//! The library's native methods, in Java.

use super::support::MATH;

pub fn body(class: &str, method: &str, params: &[&str]) -> String {
    let output_file = |write: &str| {
        format!(
            "if (!enabled()) return;
        var file = java.nio.file.Path.of(System.getProperty(\"jubi.out\"), new String(name));
        try {{
            java.nio.file.Files.createDirectories(file.getParent());
            {write}
        }} catch (java.io.IOException problem) {{
            throw new java.io.UncheckedIOException(problem);
        }}"
        )
    };
    match (class, method) {
        (MATH, _) => match method.strip_suffix('f') {
            Some(double) => format!("return (float) java.lang.Math.{double}({});", params.join(", ")),
            None => format!("return java.lang.Math.{method}({});", params.join(", ")),
        },
        ("Nodes", "count") => "return 1;".into(),
        ("Random", "readSeed") => "return Long.parseLong(System.getProperty(\"jubi.seed\", \"0\"));".into(),
        ("Parallel", "runScan") => "int sum = 0;
        for (int i = 0; i < count[0] && i < values.length; sum += values[i++]) sums[i] = sum;
        total[0] = sum;".into(),
        ("Parallel", "runCompact") => "keptCount[0] = 0;
        for (int i = 0; i < count[0] && i < keep.length; i++) if (keep[i]) kept[keptCount[0]++] = i;".into(),
        ("Parallel", "runSort") => "int[] sorted = java.util.stream.IntStream.range(0, count[0]).limit(keys.length)
            .filter(i -> keys[i] >= 0 && keys[i] < starts.length - 1).boxed()
            .sorted(java.util.Comparator.<Integer>comparingInt(i -> keys[i]).thenComparingInt(i -> ties[i]))
            .mapToInt(i -> i).toArray();
        System.arraycopy(sorted, 0, order, 0, sorted.length);
        for (int key = 0, at = 0; key < starts.length; key++) {
            while (at < sorted.length && keys[sorted[at]] < key) at++;
            starts[key] = at;
        }".into(),
        ("Row", "checkIndex") => "if (index < 0 || index >= length) throw new ArrayIndexOutOfBoundsException("
            .to_owned() + "\"Index \" + index + \" out of bounds for length \" + length);",
        ("Report", "room") => "return 0;".into(),
        ("Progress", "show") | ("Report", _) => String::new(),
        ("Input", "read") => input_file(
            "var text = java.nio.charset.StandardCharsets.UTF_8.newDecoder().decode(java.nio.ByteBuffer.wrap(stream.readAllBytes()));",
        ),
        // Without a palette, `getRGB` would take a grey level for linear light, and change it.
        ("Picture", "read") => input_file(
            "var image = javax.imageio.ImageIO.read(stream);
            if (image == null) throw new IOException(\"it is not a PNG file; convert it to one\");
            var model = image.getColorModel();
            int width = image.getWidth(), last = model.getNumColorComponents() - 1, spare = model.getComponentSize(0) - 8;
            var words = java.nio.ByteBuffer.allocate(8 + 4 * width * image.getHeight()).putInt(width).putInt(image.getHeight());
            for (int i = 0; words.hasRemaining(); i++) {
                int[] samples = image.getRaster().getPixel(i % width, i / width, (int[]) null);
                if (model instanceof java.awt.image.IndexColorModel) words.putInt(model.getRGB(samples[0]));
                else for (int sample : new int[] {model.hasAlpha() ? samples[last + 1] : -1, samples[0], samples[last / 2], samples[last]})
                    words.put((byte) (sample >> spare));
            }
            var text = new String(words.array(), java.nio.charset.StandardCharsets.ISO_8859_1);",
        ),
        ("Output", "enabled") => "return System.getProperty(\"jubi.out\") != null;".into(),
        ("Output", "writeText") => output_file(
            "try (var stream = new java.io.FileOutputStream(file.toFile(), append)) {
                stream.write(new String(text).getBytes(\"UTF-8\"));
            }",
        ),
        ("Output", "writePicture") => output_file(
            "var image = new java.awt.image.BufferedImage(width, height, java.awt.image.BufferedImage.TYPE_INT_RGB);
            image.setRGB(0, 0, width, height, pixels, 0, width);
            javax.imageio.ImageIO.write(image, \"png\", file.toFile());",
        ),
        _ => format!("throw new UnsupportedOperationException(\"{class}.{method} needs jubic\");"),
    }
}

/// `reading` makes a `text` from the `stream` of the file that the native is given.
fn input_file(reading: &str) -> String {
    format!(
        "String name = new String(path);
        try (var stream = besideSource ? ClassLoader.getSystemResourceAsStream(name) : new java.io.FileInputStream(name)) {{
            if (stream == null) throw new IOException(\"it is not on the class path\");
            {reading}
            return (\"+\" + text).toCharArray();
        }} catch (IOException problem) {{
            return (\"-cannot read `\" + name + \"`: \" + problem.getMessage()).toCharArray();
        }}"
    )
}
