/** Bounds the work of a search through a line. */
export const MAX_SEARCHED = 256;

/** What a member of a line carries. It is in one line at most. */
export interface Linked<Member extends Linked<Member>> {
  line: Line<Member> | undefined;
  older: Member | undefined;
  newer: Member | undefined;
}

/** Members in the order in which they were added. Linked, so that either end or any member leaves in constant time. */
export class Line<Member extends Linked<Member>> {
  oldest: Member | undefined;
  newest: Member | undefined;
  size = 0;

  add(member: Member): void {
    member.line = this;
    member.older = this.newest;
    if (this.newest) this.newest.newer = member;
    else this.oldest = member;
    this.newest = member;
    this.size++;
  }

  remove(member: Member): void {
    const { older, newer } = member;
    if (older) older.newer = newer;
    else this.oldest = newer;
    if (newer) newer.older = older;
    else this.newest = older;
    member.line = member.older = member.newer = undefined;
    this.size--;
  }

  /** Of the `most` oldest, oldest first. A copy, so that members may leave meanwhile. */
  filter(wanted: (member: Member) => boolean, most = Infinity): Member[] {
    const members: Member[] = [];
    for (let member = this.oldest, seen = 0; member && seen < most; member = member.newer, seen++) {
      if (wanted(member)) members.push(member);
    }
    return members;
  }
}
