use crate::World;

const SPEC: &str = "
    one sig Clock { var hour: one Int }
    var sig Guest {}
    pred at[h: Int] { Clock.hour = h }
    pred nextIs[a, b: Int] { a' = b }";

/// The hours are 0, 1, 2, 1, 2, ..., and a guest is there at 1.
fn world() -> World {
    World::looping(SPEC, &["hour = Clock->0", "hour = Clock->1; Guest = g", "hour = Clock->2; Guest ="], 1)
}

#[test]
fn the_future_goes_round_the_loop() {
    world().expect(
        "Clock.hour'''                ==> {1}
         always eventually at[1]      ==> true
         always eventually at[0]      ==> false
         eventually always not at[0]  ==> true
         at[0] until at[1]            ==> true
         at[0] until at[2]            ==> false
         at[2] releases not at[3]     ==> true
         at[3] releases not at[3]     ==> true
         at[2] releases not at[2]     ==> false
         at[0] ; at[1] ; at[2]        ==> true",
    );
}

#[test]
fn the_past_sees_every_earlier_lap() {
    world().expect(
        "before at[0]                                   ==> false
         always (at[1] implies before at[0])            ==> false
         eventually (at[1] and once at[2])              ==> true
         eventually (at[2] and once (at[1] and once at[2])) ==> true
         always once at[0]                              ==> true
         after after (at[2] since at[1])                ==> true
         after after (at[2] since at[0])                ==> false
         eventually (at[2] and historically not at[2])  ==> false
         always (at[0] triggered not at[3])             ==> true",
    );
}

#[test]
fn names_are_read_at_the_step_of_their_use() {
    world().expect(
        "let h = Clock.hour | h'         ==> {1}
         nextIs[Clock.hour, 1]           ==> true
         all h: Clock.hour | h' = 0      ==> true
         univ' - univ                    ==> {g}
         after all g: Guest | after g !in univ ==> true",
    );
}
