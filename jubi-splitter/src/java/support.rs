//! The library classes that a JDK lacks, and where they go.
//!
//! They join a program in the unnamed package if they can, so that `javac *.java` is enough.
//! Otherwise they are in the package `jubi`, and `javac` needs `-d`.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::survey::File;
use super::translate::{self, Context};
use crate::check::IMPLICIT_PACKAGES;
use crate::syntax::ast::{Ident, Modifier};

pub const PACKAGE: &str = "jubi";
pub const MATH: &str = "Math";

pub struct Support<'a> {
    library: &'a [(&'a str, &'a str)],
    /// By simple name.
    classes: BTreeMap<String, File<'a>>,
    /// Whether they are in [`PACKAGE`].
    pub is_packaged: bool,
}

fn joined(path: &[Ident]) -> String {
    path.iter().map(|part| part.text.as_str()).collect::<Vec<_>>().join(".")
}

impl<'a> Support<'a> {
    pub fn of(program: &[File], library: &'a [(&'a str, &'a str)]) -> Self {
        let mut support = Support { library, classes: BTreeMap::new(), is_packaged: false };
        let mut pending: Vec<String> =
            program.iter().flat_map(|file| support.needs(file, program)).collect();
        while let Some(name) = pending.pop() {
            let package = if name == MATH { "java.lang" } else { PACKAGE };
            if !support.classes.contains_key(&name)
                && let Some(file) = support.load(package, &name)
            {
                // `Math` has its helpers inside it.
                pending.extend(support.needs(&file, &[]).into_iter().filter(|_| name != MATH));
                support.classes.insert(name, file);
            }
        }
        support.is_packaged = program.iter().any(|file| support.cannot_join(file, program));
        support
    }

    pub fn has(&self, name: &str) -> bool {
        self.classes.contains_key(name)
    }

    /// How a program's file names a class that is written beside it.
    pub fn qualified(&self, name: &str) -> String {
        if self.is_packaged { format!("{PACKAGE}.{name}") } else { name.to_owned() }
    }

    pub fn package_line(&self) -> String {
        if self.is_packaged { format!("package {PACKAGE};\n\n") } else { String::new() }
    }

    /// What the JVM calls a class of the program or of the library.
    pub fn binary_name(&self, name: &str) -> String {
        match name.rsplit_once('.') {
            Some((PACKAGE, simple)) => self.qualified(simple),
            Some(("java.lang", helper)) => self.qualified(&format!("{MATH}${helper}")),
            _ => name.to_owned(),
        }
    }

    /// The imports that Jubi lets a file leave out.
    pub fn imports(&self, file: &File, program: &[File]) -> Vec<String> {
        let implicit = file.survey.mentions.keys().filter_map(|name| {
            let package = match name.as_str() {
                MATH if self.has(MATH) && !file.survey.declared.contains(MATH) => PACKAGE,
                _ => {
                    self.package_of(name, file, program)
                        .filter(|(_, needs_import)| *needs_import)?
                        .0
                }
            };
            (package != PACKAGE || self.is_packaged).then(|| format!("{package}.{name}"))
        });
        implicit.collect()
    }

    /// Each file's name and text.
    pub fn files(&self, context: &Context) -> Vec<(String, String)> {
        let write = |(name, file): (&String, &File)| {
            let mut class = translate::library_class(context, file, false);
            if name == MATH {
                class.pop();
                class += &(self.math_helpers(context, file) + "}");
            }
            let foreign = file.unit.imports.iter().filter(|import| import.path[0].text != PACKAGE);
            let imports: String =
                foreign.map(|import| format!("{}\n", &file.text[import.span.range()])).collect();
            (format!("{name}.java"), format!("{}{imports}{class}\n", self.package_line()))
        };
        self.classes.iter().map(write).collect()
    }

    /// Nested, so that their names cannot clash with the program's.
    fn math_helpers(&self, context: &Context, math: &File) -> String {
        let mut helpers: BTreeMap<String, String> = BTreeMap::new();
        let mut pending: Vec<File> =
            math.survey.qualified.iter().filter_map(|name| self.load(PACKAGE, name)).collect();
        pending.extend(self.private_neighbours(math));
        while let Some(file) = pending.pop() {
            let name = file.unit.classes[0].name.text.clone();
            if let Entry::Vacant(entry) = helpers.entry(name) {
                pending.extend(self.private_neighbours(&file));
                entry.insert(translate::library_class(context, &file, true));
            }
        }
        let lines = helpers.values().flat_map(|class| std::iter::once("").chain(class.lines()));
        lines.map(|line| format!("    {line}").trim_end().to_owned() + "\n").collect()
    }

    fn private_neighbours(&self, file: &File) -> Vec<File<'a>> {
        let package = joined(&file.unit.package);
        let neighbours = file.survey.mentions.keys().filter_map(|name| self.load(&package, name));
        neighbours.filter(|file| !file.unit.classes[0].modifiers.has(Modifier::Public)).collect()
    }

    fn text(&self, package: &str, name: &str) -> Option<&'a str> {
        let path = format!("{}/{name}.jubi", package.replace('.', "/"));
        self.library.iter().find(|(known, _)| *known == path).map(|(_, text)| *text)
    }

    fn load(&self, package: &str, name: &str) -> Option<File<'a>> {
        self.text(package, name).map(|text| File::parse(usize::MAX, text))
    }

    /// Which of [`IMPLICIT_PACKAGES`] the name comes from, and whether Java needs an import of it.
    fn package_of(
        &self,
        name: &str,
        file: &File,
        program: &[File],
    ) -> Option<(&'static str, bool)> {
        let declares =
            |other: &File| other.unit.classes.iter().any(|class| class.name.text == name);
        if file.survey.declared.contains(name) || program.iter().any(declares) {
            return None;
        }
        let imports = file.unit.imports.iter();
        let single = imports.clone().filter(|import| !import.on_demand).find_map(|import| {
            let (last, package) = import.path.split_last()?;
            (last.text == name).then(|| joined(package))
        });
        let whole = imports.filter(|import| import.on_demand).map(|import| joined(&import.path));
        // With only `import jubi.*`, `javac` takes a file beside the program for the unnamed package's.
        let is_hidden = single.is_none() && self.is_packaged;
        let imported = single.or(whole
            .chain(["java.lang".into()])
            .find(|package| self.text(package, name).is_some()));
        let mut packages = IMPLICIT_PACKAGES.into_iter();
        match imported {
            Some(imported) => {
                let package = packages.find(|package| *package == imported)?;
                Some((package, is_hidden && package == PACKAGE))
            }
            None => Some((packages.find(|package| self.text(package, name).is_some())?, true)),
        }
    }

    fn is_ours(&self, name: &str, file: &File, program: &[File]) -> bool {
        matches!(self.package_of(name, file, program), Some((PACKAGE, _)))
    }

    fn needs(&self, file: &File, program: &[File]) -> Vec<String> {
        let mentioned =
            file.survey.mentions.keys().filter(|name| self.is_ours(name, file, program));
        let ours = file.unit.imports.iter().filter(|import| import.path[0].text == PACKAGE);
        let imported = ours.filter_map(|import| import.path.get(1)).map(|class| &class.text);
        let names = mentioned.chain(imported).chain(&file.survey.qualified).cloned();
        names.chain(file.survey.needs_math.then(|| MATH.into())).collect()
    }

    /// Nothing can be imported from the unnamed package, and its names hide all others.
    fn cannot_join(&self, file: &File, program: &[File]) -> bool {
        let imports_member = file.unit.imports.iter().any(|import| {
            import.is_static
                && (import.path[0].text == PACKAGE || super::survey::is_math(&import.path))
        });
        let clashes = |name: &String| {
            file.survey.declared.contains(name)
                || name != MATH
                    && file.survey.mentions.contains_key(name)
                    && !self.is_ours(name, file, program)
        };
        !file.unit.package.is_empty()
            || imports_member
            || file.survey.declared.contains(super::ubicom::CLASS)
            || self.classes.keys().any(clashes)
    }
}

/// The Java for one of the library's native methods.
pub fn native_body(class: &str, method: &str, params: &[&str]) -> String {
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
