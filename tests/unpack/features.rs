//! What each format can do.

use tfenv::unpack::{self, makeself};

use super::build::{self, Cabinet, FORMATS, Msi};
use super::*;

fn extract_only(archive: &Path, wanted: &[&str]) -> Result<Tree> {
    written(Os::Linux, |w| {
        w.extract(&hashed(archive), |name| in_package(name).filter(|_| wanted.contains(&name)))
    })
}

#[test]
fn every_format_is_known_by_its_content() {
    let large = noise(0, 1_200_000);
    let files = [("MSCF", &b"one"[..]), ("d/é b", &large), ("d/100%25", b"three")];
    for (format, build) in FORMATS {
        let archive = saved(&build(&files));
        assert!(extract(&archive).unwrap() == tree_of(&files), "{format}");
        assert_eq!(extract_only(&archive, &["d/100%25"]).unwrap(), tree_of(&files[2..]), "{format}");
    }
    assert_refused(extract_bytes(b"<html>Sign in</html>", Os::Linux), "not a whole zip");
}

#[test]
fn a_self_extractor_may_be_signed_and_may_store_another_archive() {
    let (zip, sevenz) = (build::zip(&[("a", b"a")]), build::sevenz(&[("a", b"a")]));
    let signed = [build::STUB, &build::sevenz(&[("a.zip", &zip)]), &noise(0, 9000)].concat();
    assert_eq!(extract(&saved(&signed)).unwrap(), tree_of(&[("a.zip", &zip)]));
    let installer = [build::STUB, &build::zip(&[("a.7z", &sevenz)])].concat();
    assert_eq!(extract(&saved(&installer)).unwrap(), tree_of(&[("a.7z", &sevenz)]));
}

#[test]
fn a_7z_block_with_nothing_wanted_is_not_decoded() {
    let mut archive = build::sevenz(&[("damaged", b"one"), ("whole", b"two")]);
    archive[32] ^= 1;
    assert_eq!(extract_only(&saved(&archive), &["whole"]).unwrap(), tree_of(&[("whole", b"two")]));
    assert_refused(extract(&saved(&archive)), "damaged");
}

#[test]
fn the_last_of_a_repeated_name_wins() {
    for build in [build::tar, build::sevenz, build::cab] {
        let archive = build(&[("a", b"first and longer"), ("a", b"second")]);
        assert_eq!(extract(&saved(&archive)).unwrap(), tree_of(&[("a", b"second")]));
    }
}

#[test]
fn names_in_vsix_and_nuget_packages_are_decoded() {
    for marker in ["[Content_Types].xml", "extension.vsixmanifest", "manifest.json"] {
        let package = saved(&build::zip(&[(marker, b""), ("Contents/c%2B%2B%20x+y%2520.h", b"a")]));
        assert_eq!(extract(&package).unwrap(), tree_of(&[(marker, b""), ("Contents/c++ x+y%20.h", b"a")]));
    }
}

#[test]
fn a_pacman_package_keeps_its_metadata() {
    let files = [(".PKGINFO", &b"pkgname = zip\n"[..]), (".MTREE", b"x"), ("usr/bin/zip.exe", b"MZ")];
    let package = zstd::encode_all(&build::tar(&files)[..], 3).unwrap();
    assert_eq!(extract_bytes(&package, Os::Windows).unwrap(), tree_of(&files));
}

#[test]
fn a_cabinet_set_is_read_from_any_of_its_cabinets() {
    let ([one, two], files) = build::spanning_set();
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("ONE.CAB"), one).unwrap();
    assert_refused(extract(&folder.path().join("ONE.CAB")), "needs the cabinet \"two.cab\"");
    std::fs::write(folder.path().join("Two.cab"), two).unwrap();
    assert!(extract(&folder.path().join("ONE.CAB")).unwrap() == files);
    assert!(extract(&folder.path().join("Two.cab")).unwrap() == files);
}

#[test]
fn files_may_share_their_bytes_in_a_cabinet() {
    let files = vec![("f0", 0, 2, 0), ("f1", 2, 1, 0), ("f2", 0, 2, 0)];
    let cabinet = Cabinet { files, blocks: vec![(b"abc".to_vec(), 3)], ..Cabinet::default() }.bytes();
    let (media, streams) = ([(3, Some("#c"))], [("c", &cabinet[..])]);
    let msi =
        saved(&Msi { directories: &[], names: &["x", "y", "z"], media: &media, streams: &streams }.bytes());
    assert_eq!(extract(&msi).unwrap(), tree_of(&[("x", b"ab"), ("y", b"c"), ("z", b"ab")]));
    assert_eq!(extract_only(&msi, &["z"]).unwrap(), tree_of(&[("z", b"ab")]));
}

#[test]
fn lzx_restores_a_call_to_address_zero() {
    let (cabinet, code) = build::lzx_with_calls();
    assert_eq!(extract(&saved(&cabinet)).unwrap(), tree_of(&[("code", &code)]));
}

#[test]
fn an_msi_finds_its_cabinets_through_the_caller() {
    let ([one, two], files) = build::spanning_set();
    let msi = Msi {
        directories: &[("a", "TARGETDIR", "KITS|Windows Kits:SRC|Source"), ("b", "a", ".:Skipped")],
        names: &["ZERO|zero.h", "one.h", "two.h", "three.h"],
        media: &[(0, None), (2, Some("#one.cab")), (3, Some("\"two.cab\"")), (4, Some("absent.cab"))],
        streams: &[("one.cab", &one)],
    };
    let (msi, two) = (saved(&msi.bytes()), saved(&two));
    assert_eq!(unpack::msi::external_cabinets(&hashed(&msi)).unwrap(), ["two.cab", "absent.cab"]);
    let read = |wanted: &str| {
        let cabinets = [named("two.cab", &two)];
        let place = |name: &str| in_package(name).filter(|_| name.ends_with(wanted));
        written(Os::Windows, |writer| unpack::read_with(&hashed(&msi), &cabinets, &mut writer.placing(place)))
    };
    assert!(read("two.h").unwrap() == tree_of(&[("Windows Kits/two.h", &files["f2"])]));
    let expected = [("Windows Kits/zero.h", &files["f0"][..]), ("Windows Kits/two.h", &files["f2"])];
    assert!(read("o.h").unwrap() == tree_of(&expected));
    assert_refused(read(".h"), "needs the cabinet \"absent.cab\"");
}

pub fn extract_nested(archive: &Path) -> Result<Tree> {
    written(Os::Linux, |writer| {
        let mut placing = writer.placing(in_package);
        unpack::read(&hashed(archive), &mut makeself::nested(&|name| name.ends_with(".run"), &mut placing))
    })
}

#[test]
fn runfiles_nest_up_to_the_limit() {
    let runfile = |name, content: &[u8]| build::makeself(&build::gzip(&build::tar(&[(name, content)])));
    let three = runfile("./a.run", &runfile("b.run", &runfile("./bin/nvcc", b"ELF")));
    assert_eq!(extract_nested(&saved(&three)).unwrap(), tree_of(&[("a.run/b.run/bin/nvcc", b"ELF")]));
    assert_refused(extract_nested(&saved(&runfile("c.run", &three))), "nest past the limit");
    assert_refused(extract_nested(&saved(&runfile("a.run", &runfile("/etc/x", b"x")))), "absolute");
}

#[test]
fn the_large_files_of_a_zip_are_decoded_apart_and_still_checked() {
    let contents: Vec<_> =
        (0..6).map(|seed| (format!("f{seed}"), noise(seed, 300_000 * seed as usize))).collect();
    let files: Vec<_> = contents.iter().map(|(name, content)| (name.as_str(), &content[..])).collect();
    let mut archive = build::zip(&files);
    assert!(extract(&saved(&archive)).unwrap() == tree_of(&files));

    // All go to one path, where the last must win whichever is decoded first.
    let file = saved(&archive);
    let onto_one = written(Os::Linux, |writer| writer.extract(&hashed(&file), |_| in_package("f")));
    assert!(onto_one.unwrap() == tree_of(&[("f", files[5].1)]));

    let in_the_last = archive.len() - 10_000;
    archive[in_the_last] ^= 1;
    assert_refused(extract(&saved(&archive)), "cannot unpack package/f5");
}
