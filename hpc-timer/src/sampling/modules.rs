//! Finds the program or the library that holds an address.
//!
//! It asks `/proc` and not the dynamic loader, whose lock a thread of the program may hold, or a forked
//! child may have inherited.

use super::elf::Elf;
use hpc_timer_data::profile::data::{Address, Module};
use std::collections::BTreeSet;
use std::fs::File;
use std::ops::Range;

/// A program that compiles and loads code without end gets unknown code past this.
const MOST_MODULES: usize = 1000;
/// The kernel puts this after the name of a file that has been removed or replaced.
const DELETED: &str = " (deleted)";

#[derive(Default)]
pub(super) struct Modules {
    /// The modules in which samples fell. This only grows, so all snapshots number them alike.
    pub(super) found: Vec<Module>,
    /// The executable mappings, in the order of their addresses.
    mappings: Vec<Mapping>,
    /// Those that the latest refresh found gone. Samples of that round may still be theirs.
    gone: Vec<Mapping>,
}

struct Mapping {
    range: Range<u64>,
    offset: u64,
    /// The device and the inode, which tell a file from another of its name.
    node: String,
    file: String,
    /// Once a sample has fallen here: the module's index, and its own address for the start of the range.
    start: Option<Address>,
}

impl Modules {
    /// Reads the process's mappings again, unless all of these addresses lie in ones that are still there.
    pub(super) fn refresh(&mut self, addresses: impl Iterator<Item = u64>) {
        self.gone.clear();
        let used: BTreeSet<Option<usize>> =
            addresses.map(|it| index_of(&self.mappings, it)).collect();
        if used.iter().all(|at| at.is_some_and(|at| self.mappings[at].is_still_there())) {
            return;
        }
        // The list of `/proc/self` is empty once the main thread has ended.
        let Ok(list) = std::fs::read("/proc/thread-self/maps") else { return };
        self.replace(String::from_utf8_lossy(&list).lines().filter_map(Mapping::parse).collect());
    }

    fn replace(&mut self, current: Vec<Mapping>) {
        for old in std::mem::replace(&mut self.mappings, current) {
            let now = index_of(&self.mappings, old.range.start).map(|at| &mut self.mappings[at]);
            match now.filter(|it| {
                (&it.range, it.offset, &it.node) == (&old.range, old.offset, &old.node)
            }) {
                Some(same) => same.start = old.start,
                None => self.gone.push(old),
            }
        }
    }

    pub(super) fn place_of(&mut self, address: u64) -> Address {
        let mapping: &mut Mapping =
            match [&self.mappings, &self.gone].map(|it| index_of(it, address)) {
                [Some(at), None] => &mut self.mappings[at],
                [None, Some(at)] => &mut self.gone[at],
                // Where one library has taken another's place, a sample could be of either.
                _ => return None,
            };
        if mapping.start.is_none() {
            mapping.start = Some(mapping.identify(&mut self.found));
        }
        let (module, start) = mapping.start??;
        Some((module, start.wrapping_add(address - mapping.range.start)))
    }
}

fn index_of(mappings: &[Mapping], address: u64) -> Option<usize> {
    let at: usize = mappings.partition_point(|it| it.range.end <= address);
    mappings.get(at)?.range.contains(&address).then_some(at)
}

impl Mapping {
    /// Reads a line such as `7f10-7f20 r-xp 0002 fd:01 42   /lib/libm.so`, if it is of executable memory.
    fn parse(line: &str) -> Option<Self> {
        let [range, access, offset, device, inode, ref rest @ ..] =
            line.splitn(6, ' ').collect::<Vec<&str>>()[..]
        else {
            return None;
        };
        let number = |text: &str| u64::from_str_radix(text, 16).ok();
        let (start, end) = range.split_once('-').filter(|_| access.contains('x'))?;
        let file: Option<&str> = rest.first().map(|it| it.trim_start()).filter(|it| !it.is_empty());
        Some(Self {
            range: number(start)?..number(end)?,
            offset: number(offset)?,
            node: format!("{device} {inode}"),
            file: file.unwrap_or("[code made at run time]").to_owned(),
            start: None,
        })
    }

    fn is_still_there(&self) -> bool {
        let link: String =
            format!("/proc/self/map_files/{:x}-{:x}", self.range.start, self.range.end);
        !self.file.starts_with('/')
            || std::fs::read_link(link).is_ok_and(|it| it.as_os_str() == &*self.file)
    }

    /// Adds its module to those `found`, and gives the place of its start.
    fn identify(&self, found: &mut Vec<Module>) -> Address {
        let is_readable: bool = self.file.starts_with('/') && !self.file.ends_with(DELETED);
        let file: Option<File> = is_readable.then(|| File::open(&self.file).ok()).flatten();
        let known: Option<(String, u64)> = file.and_then(|file| {
            let elf = Elf::read(&file)?;
            let identity = elf.build_id().or_else(|| Module::stamp(&file.metadata().ok()?));
            identity.zip(elf.address_of(self.offset))
        });
        let (identity, start) = known.unzip();
        let file: String = self.file.trim_end_matches(DELETED).to_owned();
        let module = Module { file, identity, ..Module::default() };
        let at: usize = found.iter().position(|it| *it == module).or_else(|| {
            (found.len() < MOST_MODULES).then(|| found.push(module))?;
            Some(found.len() - 1)
        })?;
        Some((at, start.unwrap_or(self.offset)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(modules: &mut Modules, list: &str) {
        modules.gone.clear();
        modules.replace(list.lines().filter_map(Mapping::parse).collect());
    }

    fn name_at(modules: &mut Modules, address: u64) -> Option<(String, u64)> {
        modules.place_of(address).map(|(at, address)| (modules.found[at].file.clone(), address))
    }

    #[test]
    fn a_sample_is_never_credited_to_a_library_that_took_another_ones_place() {
        let mut modules = Modules::default();
        load(
            &mut modules,
            "1000-2000 r-xp 0500 fd:01 7   /no such/a.so\n2000-3000 rw-p 0 fd:01 7 /no such/a.so",
        );
        assert_eq!(name_at(&mut modules, 0x1010), Some(("/no such/a.so".to_owned(), 0x510)));
        assert_eq!(name_at(&mut modules, 0x2010), None);
        load(&mut modules, "1000-2000 r-xp 0500 fd:01 8   /no such/b.so (deleted)");
        assert_eq!(name_at(&mut modules, 0x1010), None);
        load(&mut modules, "5000-6000 r-xp 0 00:00 0 ");
        assert_eq!(name_at(&mut modules, 0x1010), Some(("/no such/b.so".to_owned(), 0x510)));
        assert_eq!(name_at(&mut modules, 0x5001), Some(("[code made at run time]".to_owned(), 1)));
    }
}
