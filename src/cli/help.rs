//! A program's list of commands, under headings. The parser would put them all under one.

use clap::Subcommand;

/// Each heading, and the commands under it.
pub type Groups = [(&'static str, &'static [&'static str])];

/// The template for the help of a program that has the commands `C`. One that is in no group is not listed.
pub fn template<C: Subcommand>(groups: &Groups) -> String {
    let all = C::augment_subcommands(clap::Command::new(""));
    let (heading, name) = (*all.get_styles().get_header(), *all.get_styles().get_literal());
    let mut template = String::from("{about-with-newline}\n{usage-heading} {usage}\n\n");
    for (title, words) in groups {
        template += &format!("{heading}{title}:{heading:#}\n");
        for command in words.iter().filter_map(|word| all.find_subcommand(word)) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            template += &format!("  {name}{:13}{name:#}{about}\n", command.get_name());
        }
        template.push('\n');
    }
    template + &format!("{heading}Options:{heading:#}\n{{options}}")
}

/// The commands of `program` that none of `groups` lists.
#[cfg(test)]
pub fn unlisted(program: &clap::Command, groups: &Groups) -> Vec<String> {
    let names = program.get_subcommands().map(|each| each.get_name().to_owned());
    names.filter(|name| !groups.iter().any(|(_, words)| words.contains(&name.as_str()))).collect()
}
